/* The flags: one table for the parser and for --help. */
#pragma once

#include "tui/commands/options.h"

/* A command takes the flags of some of these groups. */
enum flag_group {
    FLAGS_OUTPUT = 1 << 0,
    FLAGS_TABLE = 1 << 1,
    FLAGS_JSON = 1 << 2,
    FLAGS_LISTEN = 1 << 3,
    FLAGS_DURATION = 1 << 4,
    FLAGS_LAST = 1 << 5,
    FLAGS_PROFILE = 1 << 6,
    FLAGS_STACKS = 1 << 7,
    FLAGS_SOURCE = 1 << 8,
    FLAGS_ALWAYS = 1 << 9,
    FLAGS_TAGS = 1 << 10,
    FLAGS_RANGE = 1 << 11,
    FLAGS_FOLD = 1 << 12,
    FLAGS_BASE = 1 << 13,
    FLAGS_ROWS = 1 << 14,
    FLAGS_SLOWER = 1 << 15,
};

struct flag {
    const char *name;
    char letter;
    const char *argument; /* NULL for a switch. */
    enum flag_group group;
    size_t field; /* In struct options. */
    bool (*parse)(void *field, const char *text, struct error *error);
    const char *help;
};

/* Ends with a row that has no name. */
extern const struct flag flags[];
