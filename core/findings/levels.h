/* The levels of one process over a range, and which of them, or what part of one, keeps rising. */
#pragma once

#include "core/findings/place.h"
#include "core/findings/trend.h"

enum level {
    LEVEL_HEAP,
    LEVEL_MAPPED,
    LEVEL_PRIVATE, /* Anonymous memory, resident or swapped. */
    LEVEL_STACKS,
    LEVEL_RETAINED,
    LEVEL_THREADS,
    LEVEL_THREAD_LIMIT,
    LEVEL_THREAD_LIMIT_CAUSE,
    LEVEL_ENDED_STACKS,
    LEVEL_STACK_LIMIT,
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
    /* One for each slice in which it lived. Those before the range only show what is usual. */
    ARRAY(struct level_point) points;
    struct range range;
    int64_t parts_from; /* Parts are costly to follow, so that may begin later than the points. */
};

typedef ARRAY(struct levels) process_levels;

/* A `pid` of 0 lists every process that has an id. Each has several points. */
void levels_list(const struct model *model, struct range range, int32_t pid, process_levels *list);
void levels_free(process_levels *list);

static inline const double *levels_last(const struct levels *levels) {
    return array_last(&levels->points).values;
}

/* The caller frees its points. */
struct curve levels_curve(const struct levels *levels, enum level level);
double levels_change(const struct levels *levels, enum level level, struct range range);
bool levels_find_trend(const struct levels *levels, enum level level, double least,
                       struct trend *trend);
/* The latest time that a level was at its limit, or all but; of no length where it never was. */
struct range levels_time_at_limit(const struct levels *levels, enum level level, enum level limit);
/* The point at or after a time. */
const struct level_point *levels_at(const struct levels *levels, int64_t time);
