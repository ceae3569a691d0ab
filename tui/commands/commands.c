#include "tui/commands/commands.h"

#include "tui/commands/say.h"

enum {
    FLAGS_COMMON = FLAGS_RANGE | FLAGS_TAGS | FLAGS_SLOWER | FLAGS_FOLD,
    FLAGS_SELECTING = FLAGS_COMMON | FLAGS_BASE | FLAGS_LAST | FLAGS_PROFILE | FLAGS_STACKS,
};

#ifndef HAVE_MICROHTTPD
int serve_run(const struct options *options) {
    say("this build cannot serve; install libmicrohttpd and build proftop again");
    return EXIT_FAILURE;
}
#endif

const struct command commands[] = {
    {"", "[OPTIONS] [SOURCE]", "live screens; pick a SOURCE if none", TAKES_SOURCE_OR_PICKS,
     FLAGS_SOURCE | FLAGS_SELECTING, view_run},
    {"why", "[OPTIONS] SOURCE", "what is wrong, and the cause", TAKES_SOURCE,
     FLAGS_SOURCE | FLAGS_DURATION | FLAGS_LAST | FLAGS_RANGE | FLAGS_TAGS | FLAGS_BASE |
         FLAGS_JSON,
     why_run},
    {"record", "[OPTIONS] -o FILE SOURCE", "save without a screen", TAKES_SOURCE,
     FLAGS_SOURCE | FLAGS_SELECTING | FLAGS_DURATION | FLAGS_OUTPUT, record_run},
    {"report", "[OPTIONS] SOURCE", "hot functions as text", TAKES_SOURCE,
     FLAGS_SOURCE | FLAGS_SELECTING | FLAGS_DURATION | FLAGS_TABLE | FLAGS_ROWS | FLAGS_JSON,
     report_run},
    {"threads", "[OPTIONS] SOURCE", "every thread, its state and stack", TAKES_SOURCE,
     FLAGS_SOURCE | FLAGS_DURATION | FLAGS_LAST | FLAGS_COMMON | FLAGS_STACKS | FLAGS_JSON,
     thread_list_run},
    {"memory", "[OPTIONS] SOURCE", "what the memory is made of", TAKES_SOURCE,
     FLAGS_SOURCE | FLAGS_DURATION | FLAGS_LAST | FLAGS_RANGE | FLAGS_TAGS | FLAGS_JSON,
     memory_report_run},
    {"slow", "[OPTIONS] SOURCE", "p50, p99 and the slowest turns", TAKES_SOURCE,
     FLAGS_SOURCE | FLAGS_DURATION | FLAGS_LAST | FLAGS_COMMON | FLAGS_STACKS | FLAGS_ROWS |
         FLAGS_JSON,
     slow_run},
    {"convert", "[OPTIONS] -o FILE FILE...", "convert and merge", TAKES_FILES,
     FLAGS_SELECTING | FLAGS_OUTPUT, convert_run},
    {"serve", "[OPTIONS] SOURCE", "/debug/pprof/ and /metrics", TAKES_SOURCE,
     FLAGS_SOURCE | FLAGS_COMMON | FLAGS_LISTEN, serve_run},
    {0},
};
