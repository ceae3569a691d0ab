/* Follows a source for as long as the options say, for record, report and threads. Afterwards the
 * model holds that window, the state at its start, and nothing else. */
#pragma once

#include "tui/commands/cli_query.h"
#include "tui/source/capture_window.h"

struct capture {
    const struct options *options;
    struct cli_query cli_query;
    struct source source;
    struct capture_window window;
    int interrupts;
    unsigned history_reloads;
    int64_t close_at;  /* When to stop following, by clock_now, if -d has not by then. */
    int64_t range_end; /* The same by the wall clock, where --to set it. */
    bool is_snapshot;  /* Of threads, which need no profile and no history. */
};

/* Returns at the start of the window. Call capture_end even after a failure. */
bool capture_begin(struct capture *capture, const struct options *options, bool is_snapshot,
                   struct error *error);
/* Waits for news. Returns false once the window is over. */
bool capture_step(struct capture *capture);
/* Goes on to the end of the window, and says what the model lacks. */
bool capture_finish(struct capture *capture, struct error *error);
/* The same, and then fills in cli_query.selection. */
bool capture_select(struct capture *capture, struct error *error);
/* "792 samples, 0 lost". */
struct error capture_describe_samples(const struct capture *capture, bool *has_gaps);
/* Waits for a launched command, and returns its status; 0 where there was none. */
int capture_end(struct capture *capture);
