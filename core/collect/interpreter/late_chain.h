/* A perf sample has no chain, so we read one just after it, while the thread runs on. That is a
 * sample of another moment. It keeps only the native frames that are still there, and only the
 * calls that a torn read cannot have made up. */
#pragma once

#include "core/collect/interpreter/merge.h"

struct late_sample {
    struct thread *thread;
    const struct unwind_input *input;
    const struct native_stack *native;
    int64_t time;
    bool is_of_time; /* Any moment of running will do for it, as none will for a page fault. */
};

/* `links` is room for the chain. */
struct merge_input late_chain_read(struct process *process, const struct late_sample *sample,
                                   struct chain_link links[CHAIN_MAX_LINKS]);
