/* How long the turns of a range took, and which were the slowest. turn_reader.h says how spans and
 * turns go together. */
#pragma once

#include "core/analysis/readings.h"
#include "core/analysis/sample_filter.h"
#include "core/analysis/turn_histogram.h"

struct turn_query {
    const struct model *model;
    struct range range;
    /* Conditions on keys that counts lack, and --slower-than, narrow only `slowest`. */
    struct sample_filter filter;
    const char *group_key; /* NULL for none. It makes groups only if counts have it. */
    size_t limit;          /* Of `slowest`; 0 for all that history has kept. */
};

struct turn_group {
    name_id name; /* In `group_names`, as tag_group_name spells it. */
    struct turn_histogram histogram;
};

/* Zero it before the first update. */
struct slow_turns {
    struct range covered;
    struct turn_histogram histogram; /* It includes the turns that run at the range's end. */
    bool has_turns, has_spans;       /* What the histogram is of. */
    turn_list slowest;               /* The slowest first. */
    size_t omitted;                  /* Kept turns past the limit. */
    /* At least so many counted turns are slower than the last in `slowest` but missing from it,
     * since history keeps only the slowest of each slice. */
    int64_t forgotten;
    ARRAY(struct turn_group) groups; /* The highest p99 first. */
    struct names group_names;
};

void slow_turns_update(struct slow_turns *slow, const struct turn_query *query);
void slow_turns_free(struct slow_turns *slow);
/* "turns", "spans" or "turns and spans". */
const char *slow_turns_noun(const struct slow_turns *slow);
/* A sentence for an empty `slowest`. */
const char *slow_turns_why_none(const struct slow_turns *slow, const struct turn_query *query);

/* Keeps the threads that, at `time`, are in a turn or span that is already `least_ns` long. */
void slow_turns_keep_threads(const struct model *model, int64_t time, int64_t least_ns,
                             thread_rows *rows);
/* Brings a turn that was running up to date, as of the end of history. */
void slow_turns_follow(const struct model *model, struct turn *turn);
/* Sets the turn figures of readings that are in order of time, each for its own range. */
void slow_turns_chart(const struct model *model, const struct sample_filter *filter,
                      struct readings *list, size_t count);
