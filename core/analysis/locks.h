/* Contended locks over a range: the time lost on each, and who waits and holds at its end. */
#pragma once

#include "core/analysis/tally.h"
#include "core/analysis/threads.h"

struct lock_summary {
    name_id name;
    int64_t lost_ns, waits;          /* Waits that are still going on count too. */
    int64_t waiters;                 /* At the end of the range. */
    int32_t holder_tid;              /* 0 where no waiter knows. */
    const struct thread_row *holder; /* NULL also where that thread has ended. */
};

/* Keep it between updates, which are then cheap. */
struct lock_summaries {
    ARRAY(struct lock_summary) locks;
    thread_rows waiting; /* The threads that wait for a lock at the end of the range. */

    thread_rows alive;
    struct tally time_tally, count_tally;
    struct map positions;
};

void locks_summarize(struct lock_summaries *summaries, const struct model *model,
                     struct range range, const struct sample_filter *filter);
/* NULL where the lock was not contended. */
const struct lock_summary *locks_find(const struct lock_summaries *summaries, name_id name);
void locks_free(struct lock_summaries *summaries);
