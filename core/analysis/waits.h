/* Where time off the CPU went over a range: to which targets, and from which stacks. */
#pragma once

#include "core/analysis/selection.h"
#include "core/analysis/stack_shares.h"

/* What would end a wait. */
enum awaited { AWAITED_ANSWER, AWAITED_CPU, AWAITED_UNKNOWN, AWAITED_WORK, AWAITED_TIME };

/* Time is lost in waiting for an answer or a CPU, and idle in waiting for work or sleeping. */
enum wait_class { WAIT_LOST, WAIT_UNSURE, WAIT_IDLE, WAIT_CLASS_COUNT };

/* What a sample's or a thread's tags say of its wait. */
struct wait_cause {
    name_id on;    /* NAME_NONE where the wait has no target. */
    name_id state; /* As text; NAME_NONE in a recording from before tags. */
    enum awaited awaited;
};

struct wait_summary {
    uint64_t key; /* The same in every range. */
    /* A target may be waited on in several states; this has that of its largest sample. */
    struct wait_cause cause;
    int64_t time_ns, largest_ns;
    int64_t threads; /* Those that were short-lived count as one for each name. */
};

/* Keep it between updates, which are then cheap. */
struct wait_summaries {
    ARRAY(struct wait_summary) waits; /* By class, and then the largest first. */
    struct stack_shares stacks;       /* By each summary's key. */
    int64_t totals_ns[WAIT_CLASS_COUNT];

    struct tally tally;
    struct map positions, threads;
};

/* The keys' ids in one model, which are looked up once for many samples. */
struct wait_keys {
    name_id on, state, awaits;
};

struct wait_keys waits_keys(const struct model *model);
struct wait_cause waits_cause(const struct model *model, const struct wait_keys *keys,
                              tags_id tags);
/* False for a recording from before waits had tags. */
bool waits_are_tagged(const struct model *model);

/* Waits without a target are summed by state. `stacks` may be NULL, or a selection of the same
 * model whose focus and hide patterns are to apply. */
void waits_summarize(struct wait_summaries *summaries, const struct model *model,
                     struct range range, const struct sample_filter *filter,
                     struct selection *stacks);
void waits_free(struct wait_summaries *summaries);

/* The value of the `awaits` tag, or "CPU" or "unknown". */
const char *awaited_name(enum awaited awaited);

static inline enum wait_class awaited_class(enum awaited awaited) {
    return awaited < AWAITED_UNKNOWN    ? WAIT_LOST
           : awaited == AWAITED_UNKNOWN ? WAIT_UNSURE
                                        : WAIT_IDLE;
}
