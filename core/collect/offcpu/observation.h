/* One poll of a thread through /proc: its state and, if it is parked, its stack. The thread is
 * never signalled or stopped. */
#pragma once

#include "core/collect/offcpu/fingerprints.h"
#include "core/collect/offcpu/wait_tags.h"
#include "core/collect/sink/accounts.h"

struct offcpu_process {
    ARRAY(struct thread *) active; /* The threads that are polled between ticks too. */
    int64_t cpu_of_threads;        /* The sum of the threads' CPU clocks, as last polled. */
    /* The process's CPU clock less that sum, at the last sweep. The process's clock counts all its
     * threads, so this difference changes only when a thread has run since it was last polled. */
    int64_t cpu_unexplained, swept_at;
    large_sets large_sets;
};

struct offcpu_thread {
    bool is_active;
    int64_t changed_at, next_poll;
    /* Of the recent polls, those that found it wanting a CPU; and in a loop that awaits work. */
    double running_share, idle_share;
    pid_t blocked_by;
    struct tagged_wait wait;

    /* Kept up only while it is short of a CPU: */
    int64_t blocks, preemptions, blocked_at;
    int64_t judged_blocks, judged_preemptions; /* When `woken_in` was worked out. */
    stack_id woken_in; /* If it last left a CPU by blocking, the stack of that call. */
    struct fingerprints *fingerprints;
};

/* Reads the schedule, and returns whether the thread has run since it was last read. */
bool observe_schedule(struct process *process, struct thread *thread);
/* The thread's schedule must just have been read. */
struct observation observe_thread(struct process *process, struct thread *thread);
/* Reads the piece of a running thread's stack by which a lock-step is told. */
void observe_between_ticks(struct process *process, struct thread *thread,
                           struct lockstep *lockstep);
/* The state for its row, which tells running from runnable. Updates `blocked_by`. */
enum thread_state observe_for_row(const struct process *process, struct thread *thread);
/* Whether it has lately both blocked and been short of a CPU. */
bool observe_waits_after_waking(const struct thread *thread);
