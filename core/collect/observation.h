/* One look at a thread through /proc: its state and, if it is parked, its stack. The thread is
 * never signalled or stopped. */
#pragma once

#include "core/collect/process.h"

struct observation {
    enum thread_state
        state; /* STATE_UNKNOWN where the thread moved while we looked, or has gone. */
    stack_id stack;
    enum lock_kind lock_kind;
    uint64_t lock;
};

/* The thread's schedule must just have been read; it is updated. */
struct observation observe_thread(struct process *process, struct thread *thread);
/* Reads the schedule, and returns whether the thread has run since it was last read. */
bool observe_schedule(struct process *process, struct thread *thread);
/* For a thread that wants a CPU; false also where that cannot be read. */
bool observe_is_off_cpu(struct thread *thread);
/* Reads the piece of a running thread's stack by which a lock-step is told. */
void observe_between_ticks(struct process *process, struct thread *thread);
/* The id that names a thread in our own system calls. */
pid_t observe_call_tid(const struct process *process, const struct thread *thread);
/* Who holds the lock that a thread waits for; NULL where that cannot be told. */
struct thread *observe_lock_owner(const struct process *process, const struct thread *waiter);
