/* The commands: one table for main and for --help. */
#pragma once

#include "tui/commands/flags.h"

enum { EXIT_USAGE = 2, EXIT_GREW = 3 };

enum command_input { TAKES_SOURCE, TAKES_SOURCE_OR_PICKS, TAKES_FILES };

struct command {
    const char *name; /* Empty for the screens. */
    const char *usage, *help;
    enum command_input input;
    unsigned flag_groups;
    int (*run)(const struct options *options); /* Returns the exit status. */
};

/* The screens come first. Ends with a row that has no name. */
extern const struct command commands[];

int view_run(const struct options *options);
int why_run(const struct options *options);
int record_run(const struct options *options);
int report_run(const struct options *options);
int thread_list_run(const struct options *options);
int memory_report_run(const struct options *options);
int slow_run(const struct options *options);
int convert_run(const struct options *options);
int serve_run(const struct options *options);

static inline bool command_takes(const struct command *command, const struct flag *flag) {
    return (command->flag_groups | FLAGS_ALWAYS) & flag->group;
}
