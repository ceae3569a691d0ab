/* How many threads a process may have, and which limit says so. */
#pragma once

#include "core/collect/state/process.h"

/* Each is 0 where it is not known. */
struct thread_limits {
    int64_t threads, stacks; /* The stack of an unjoined thread counts only against the latter. */
    enum thread_limit cause;
    int64_t read_at;
};

/* Reads them now and then, and only for a process that has more than a few stacks. */
void thread_limits_update(struct thread_limits *limits, const struct process *process,
                          int64_t threads, int64_t ended_stacks);
