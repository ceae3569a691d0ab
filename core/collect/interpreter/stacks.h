/* Unwinds a sample into a stack of the model, with its interpreted frames if it has any. */
#pragma once

#include "core/collect/interpreter/merge.h"

/* Where a sample's chain is to be had. A zeroed one has none. */
struct chain_source {
    enum {
        CHAIN_FROM_PROBES,
        CHAIN_OF_PARKED_THREAD, /* The caller checks afterwards that it has kept still. */
        CHAIN_AFTER_CPU_SAMPLE,
        CHAIN_AFTER_EVENT,
    } kind;
    struct chain chain;    /* From the probes. */
    struct thread *thread; /* For the rest. After a sample, it may be NULL. */
    int64_t time;          /* Of the sample. */
};

struct unwind_result interpreter_unwind(struct process *process, const struct unwind_input *input,
                                        const struct chain_source *source);
