/* Contended locks over a range: the time lost on each, who usually held it, and who waits and holds
 * at the range's end. Semaphores, barriers and futexes count as locks that have no holder. */
#pragma once

#include "core/analysis/threads.h"
#include "core/analysis/waits.h"

/* What a lock's figures rest on, and so which profile says most about it. The best is last. */
enum lock_evidence {
    LOCK_SEEN_NOW, /* Only the waits that are going on. */
    LOCK_SAMPLED,  /* offcpu, which gives the time but not the number of waits. */
    LOCK_TIMED,    /* block */
    LOCK_CHARGED,  /* mutex */
};

struct lock_summary {
    name_id key;      /* Its `on` tag; or its name, in a recording from before tags. */
    bool has_tag;     /* It is the former. */
    const char *name; /* "rates_lock" for a lock, and "semaphore jobs" for the rest. */
    enum lock_evidence evidence;
    int64_t lost_ns, waits;          /* Waits that are still going on count too. */
    bool is_idle;                    /* Its threads mostly wait for work, so nothing is lost. */
    int64_t waiters;                 /* At the end of the range. */
    int32_t holder_tid;              /* 0 where no waiter knows. */
    const struct thread_row *holder; /* NULL also where that thread has ended. */

    int64_t sampled_ns, sampled_idle_ns;
};

struct lock_waiter {
    name_id key;
    const struct thread_row *row;
};

/* Keep it between updates, which are then cheap. */
struct lock_summaries {
    ARRAY(struct lock_summary) locks;  /* The most time lost first, and the idle ones last. */
    ARRAY(struct lock_waiter) waiting; /* At the end of the range. */
    /* By each lock's key. A holder's value is the time that others waited for it; its stack is that
     * of its unlock with LOCK_CHARGED, and otherwise where it was seen meanwhile. */
    struct stack_shares waiter_stacks, holder_stacks;

    thread_rows alive;
    struct tally times, counts, blocks, holds, samples;
    struct map positions;
};

/* The filter chooses among the waiters. Holders are given whichever threads they are. */
void locks_summarize(struct lock_summaries *summaries, const struct model *model,
                     struct range range, const struct sample_filter *filter);
/* NULL where the lock was not contended. */
const struct lock_summary *locks_find(const struct lock_summaries *summaries, name_id key);
void locks_free(struct lock_summaries *summaries);
