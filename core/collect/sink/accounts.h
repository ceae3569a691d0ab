/* What the sink keeps for the session, each process and each thread. Sources may read it. */
#pragma once

#include "core/collect/interpreter/threading.h"
#include "core/collect/sink/lock_names.h"
#include "core/collect/sink/lockstep.h"
#include "core/collect/sink/time_account.h"
#include "core/collect/sink/titles.h"
#include "core/collect/sink/turn_account.h"
#include "core/collect/state/thread.h"

/* The short threads of one start routine, or the short processes of one name. */
struct short_group {
    struct cpu_balance balance;
    struct task task;
    tags_id title;
    int64_t owed_since;
    bool uses_perf_events;
};

struct short_totals {
    int64_t count, cpu_ns;
    bool lacks_samples; /* Some kind of them has used the CPU, and has no stack yet. */
};

struct sink {
    struct batch batch;
    size_t tidy_samples;  /* How many samples the batch had when it was last tidied. */
    struct map new_names; /* Threads first named in this batch: the old name and the new. */
    bool has_sampled[SAMPLER_COUNT]; /* In this batch. */
    time_entries credits;            /* Scratch space. */
    struct turn_output turn_output;  /* The same. */
    stack_id no_stack;
    tags_id state_tags[STATE_COUNT]; /* Interned on first use. */
    int64_t cpu_ns, stackless_ns;    /* All that has been credited. */
    bool has_explained_no_stack;
    struct title_table titles;

    ARRAY(struct short_group) short_groups;
    struct map short_group_positions;
    struct short_totals short_totals; /* Under "perf": those that ended since the last tick. */
    int64_t short_unsampled;
};

struct process_account {
    int64_t counts[SERIES_BUILTIN_COUNT]; /* The readings for this batch. */
    struct lock_names locks;
    int64_t cpu_clock, cpu_at_start; /* The process's CPU clock now, and when we came. */
    int64_t cpu_reported;            /* The sum of its CPU readings, */
    int64_t cpu_of_rows;             /* and the part of that which has been credited. */
    int64_t cpu_before_rows;         /* What its threads had used before we met them. */
    int64_t cpu_unseen;              /* What no thread accounted for at the last tick. */
    int64_t unsampled, unseen_waits; /* Time without a stack, on and off the CPU, for notices. */
    struct process_title title;
    uint32_t failures_told;
    bool was_told_no_access;
};

/* What a poll found a thread doing. */
struct observation {
    enum thread_state state; /* STATE_UNKNOWN where the thread ran during the poll, or has gone. */
    stack_id stack;
    enum lock_kind lock_kind;
    uint64_t lock;
    struct interpreter_hold hold; /* Of a LOCK_INTERPRETER. */
    tags_id tags;                 /* What is known of this wait besides its state. */
    tags_id title;
    bool is_queued; /* It is known to be waiting for a CPU, whatever its state. */
    name_id lock_name;
    struct thread_context context;
    /* Of a turn or span that has lasted long enough to be polled for certain: when it began, its
     * CPU time so far, and its serial. */
    int64_t turn_began, turn_cpu;
    uint32_t turn_serial;
};

struct thread_account {
    struct time_account time;
    struct turn_account turns;
    int64_t cpu_clock, faults, voluntary_switches;
    struct schedule schedule;
    int64_t likely_rest; /* What it will have run past its last sample, on average. */
    bool is_new;         /* It began while we watched, so its counters start from zero. */
    bool is_named;       /* Its name has been read, not just assumed to be the process's. */
    unsigned renames;

    struct observation seen;
    enum thread_state last_wait;
    int64_t since, observed_at, ran_at;
    int64_t
        unbooked_delay; /* Of a wait for a CPU in a long turn; the kernel books it at its end. */
    bool is_still;      /* The last two readings of `schedule` were alike. */
    bool is_stale;      /* It has run since `seen`. */
    bool began_earlier; /* `since` is only when we came. */

    bool has_had_row;
    struct {
        int64_t cpu_clock, delay_ns, slices, faults;
    } reported; /* Its counters at its last row. */
    struct {
        int64_t cpu_ns, runnable_ns, switches;
    } recent; /* What that row held, for each TICK_INTERVAL. */

    struct lockstep *lockstep; /* NULL until a timer sample that is not young. */
    bool is_in_lockstep;
    unsigned parks_since_sample;
};

/* Whether it has run far longer than its samples cover. */
static inline bool thread_is_overdue(const struct process *process, const struct thread *thread) {
    return thread->account->cpu_clock - thread->account->time.cpu_credited >
           100 * MILLISECOND + 3 * session_period_ns(process->session);
}

static inline bool thread_may_be_running(const struct thread *thread) {
    enum thread_state state = thread->account->seen.state;
    return thread->account->is_stale || !state || thread_state_wants_cpu(state);
}
