/* One watched thread. */
#pragma once

#include "core/collect/lockstep.h"
#include "core/collect/proc_files.h"
#include "core/collect/sampler.h"
#include "core/collect/stack_marks.h"

struct process;

enum lock_kind { LOCK_NONE, LOCK_MUTEX, LOCK_RWLOCK };

/* A thread that has run less than this when we first meet it is taken to have just begun. */
#define THREAD_YOUTH (50 * MILLISECOND)

/* See sampler_choice.h. */
struct perf_use {
    enum { PERF_OFF, PERF_ON, PERF_LEAVING, PERF_LEFT } stage;
    bool is_needed;  /* The timer would do worse, whatever perf events lose. */
    bool is_barred;  /* They have lost something. */
    bool is_refused; /* By the kernel. */
    uint32_t samples, cuts;
    int64_t fast_sample_at;
    size_t deepest_stack; /* In the timer's samples, in bytes. */
};

struct thread {
    struct task_files files;
    pid_t own_tid; /* In its own pid namespace. */
    name_id name;
    bool is_named;     /* The name is its own, not just inherited. */
    bool is_announced; /* Its probes know it, so samples can be expected. */
    bool is_new;       /* It began while we watched, so its counters start from zero. */
    bool was_listed;
    unsigned renames;
    bool is_gone, was_gone; /* From /proc; and so at the last tick too. */
    bool has_ended;
    bool has_told_end; /* Its probes gave its CPU clock as it ended. */
    uint64_t routine;
    stack_id created_by;

    struct time_account account;
    int64_t cpu_clock;
    int64_t likely_rest; /* What it will have run past its last sample, on average. */
    struct schedule schedule;
    int64_t faults, voluntary_switches;
    struct {
        int64_t cpu_clock, delay_ns, slices, faults;
    } reported;
    struct {
        int64_t cpu_ns, runnable_ns, switches;
    } recent; /* In the last tick. */

    struct perf_use perf;
    struct lockstep *lockstep; /* NULL until it has grown up on the timer. */
    bool is_in_lockstep;
    unsigned parks_since_sample;

    /* Between the two halves of an mremap of one that we know. */
    bool moved_a_mapping, moved_a_reservation;

    /* At the last look: */
    enum thread_state state, last_wait;
    stack_id stack;
    int64_t since;
    enum lock_kind lock_kind;
    uint64_t lock;
    pid_t blocked_by;

    /* Kept up only while it is short of a CPU: */
    int64_t blocks, preemptions, blocked_at;
    int64_t judged_blocks, judged_preemptions; /* When `woken_in` was worked out. */
    stack_id woken_in; /* Where it last left a CPU by blocking, the stack of that call. */
    struct stack_marks *parked_marks;

    int64_t looked_at, changed_at, ran_at, next_look;
    double running_share; /* Of the recent looks, those that found it wanting a CPU. */
    bool needs_observing; /* It has run since its state was last read. */
    bool is_lively;       /* Looked at between ticks too. */
};

/* `born` is when it began, or for an old thread when we came; `cpu_clock` its CPU time at that
 * moment. Returns NULL past the limit. */
struct thread *thread_add(struct process *process, pid_t tid, pid_t own_tid, int64_t born,
                          int64_t cpu_clock);
void thread_free(struct thread *thread);

struct task thread_task(const struct process *process, const struct thread *thread);
void thread_rename(struct process *process, struct thread *thread, const char *name);
/* Reads its name, faults and state letter. */
bool thread_read_stat(struct process *process, struct thread *thread, struct task_stat *stat);

bool thread_uses_perf_events(const struct process *process, const struct thread *thread);
/* Ends its timer's standby. */
void thread_wake_timer(struct process *process, const struct thread *thread);
/* After an exec, which gives it a new timer. */
void thread_forget_program(const struct process *process, struct thread *thread);
/* Whether it has run far longer than its samples cover. */
bool thread_is_overdue(const struct process *process, const struct thread *thread);

/* Whether it has lately waited for a CPU, for more than a trace of the time that it ran. */
static inline bool thread_is_short_of_cpu(const struct thread *thread) {
    return thread->recent.runnable_ns * 20 > thread->recent.cpu_ns;
}

/* Whether some of that may have been after it was woken. */
static inline bool thread_waits_after_waking(const struct thread *thread) {
    return thread_is_short_of_cpu(thread) &&
           thread->looked_at - thread->blocked_at < 2 * TICK_INTERVAL;
}

/* Credits a CPU sample taken at `cpu_clock`. */
void thread_sample(struct process *process, struct thread *thread, stack_id stack,
                   int64_t cpu_clock, bool is_young);
/* Credits what a new program used before its probes started: the fork, the exec and the loader. */
void thread_credit_start_up(struct process *process, struct thread *thread, int64_t cpu_clock);
/* Credits its time off the CPU, and any CPU time that samples have missed. */
void thread_settle(struct process *process, struct thread *thread);
/* Credits all that is left, up to the moment that it ended. */
void thread_end(struct process *process, struct thread *thread, int64_t ended);
