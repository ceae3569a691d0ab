/* Adds up one measure over a range of history, for each stack. A tally that is kept between calls
 * does only the work at the edges of a range that has moved. */
#pragma once

#include "core/analysis/sample_filter.h"

/* What a tally adds up. */
struct tally_key {
    struct measure measure;
    struct range range;
    struct sample_filter filter;
    bool by_task, by_tags; /* Keep these apart, as well as stacks. */
    bool as_change; /* For a state: its change over the range, rather than its value at the end. */
};

struct tally_row {
    struct task task;
    stack_id stack;
    tags_id tags;
    int64_t value;
    int64_t waiting; /* The part of the value that was off the CPU. */
};

struct tally_sum {
    int64_t value, waiting;
};

struct tally {
    ARRAY(struct tally_row) rows; /* The result. None has the value zero. */

    struct tally_key key; /* Its pointers are stale; these two stand for them: */
    char pattern[PATTERN_MAX_BYTES + 1];
    uint64_t tag_conditions;
    struct range covered;
    bool is_reusable, is_unfinished;
    ARRAY(struct tally_sum) sums;
    /* Positions in `sums`, from 1: by stack where nothing else is kept apart, else by hash. */
    ARRAY(uint32_t) stack_positions;
    struct map positions;
    ARRAY(struct tally_row) places; /* What each of the hashed sums is of. */
};

void tally_update(struct tally *tally, const struct model *model, const struct tally_key *key);
/* Only the sums, which give a later update a head start. Returns false where it stopped at the
 * deadline, and then the next call goes on from there. INT64_MAX is no deadline. */
bool tally_add_up(struct tally *tally, const struct model *model, const struct tally_key *key,
                  int64_t deadline);
/* Also the way to tell a tally that its model was replaced. */
void tally_free(struct tally *tally);

/* The sums of earlier queries, the latest first, for a caller that goes back and forth. */
struct tally_shelf {
    struct tally tallies[9];
};

/* Before an update: swaps the tally for one from the shelf that leaves less to add up. */
void tally_shelf_exchange(struct tally_shelf *shelf, struct tally *tally, const struct model *model,
                          const struct tally_key *key);
void tally_shelf_free(struct tally_shelf *shelf);
