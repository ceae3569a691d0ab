/* The levels of one process over a range, and whether one of them keeps rising. */
#pragma once

#include "core/findings/place.h"

enum level {
    LEVEL_HEAP,
    LEVEL_MAPPED,
    LEVEL_PRIVATE, /* Anonymous memory, resident or swapped. */
    LEVEL_STACKS,
    LEVEL_RETAINED,
    LEVEL_THREADS,
    LEVEL_ENDED_STACKS,
    LEVEL_FDS,
    LEVEL_FD_LIMIT,
    LEVEL_COUNT,
};

struct level_point {
    int64_t time;
    double values[LEVEL_COUNT];
};

struct levels {
    const struct model *model;
    int32_t pid;
    name_id name;
    ARRAY(struct level_point) points; /* One for each slice in which it lived. */
};

typedef ARRAY(struct levels) process_levels;

/* A `pid` of 0 lists every process that has an id. */
void levels_list(const struct model *model, struct range range, int32_t pid, process_levels *list);
void levels_free(process_levels *list);

struct trend {
    struct range range;
    double growth, per_second, last;
};

/* Finds the longest stretch, up to the last point, over which a level has risen steadily by `least`
 * or more, and is rising still. So what fills and then holds has no trend. */
bool trend_find(const struct levels *levels, enum level level, double least, struct trend *trend);
/* By how much a level changed over a trend's range. */
double levels_change(const struct levels *levels, enum level level, struct range range);
