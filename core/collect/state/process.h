/* One watched process. An exec gives it a new image, but it stays the same process. */
#pragma once

#include "core/base/numbers.h"
#include "core/collect/state/session.h"
#include "core/symbols/code_map.h"

/* What the probes have said of their process. Written by ring/. */
struct probe_status {
    const struct ring_header *header; /* NULL without a ring. */
    struct opener_table *openers;     /* Valid while there is a header. */
    uint32_t enabled, failures;
    uint64_t lineage[2];
    bool is_late;                 /* The program had been running before it started them. */
    bool is_exiting, was_stopped; /* It called exit or proftop_stop; and it was the latter. */
    int64_t exited_at;
};

struct process {
    struct session *session;
    /* Its id for system calls, in /proc (0: unreadable), to the user, and to itself. */
    pid_t pid, proc_pid, shown_pid, own_pid;
    int pidfd; /* -1 on a kernel without them. */
    clockid_t clock;
    name_id name;
    int64_t image_since; /* When its program began, or joined. */
    bool has_probes;
    bool has_perf_events; /* It was attached to, and perf events report its mappings too. */
    enum cpu_sampler cpu_sampler;
    bool wants_other_sampler; /* For a thread, before the next tick. */
    struct probe_status probes;

    ARRAY(struct thread *) threads;
    struct map by_tid, by_own_tid;
    struct map just_ended; /* Threads that ended in the last tick, which /proc may still list. */

    struct code_map code;
    struct {
        int64_t read_at, miss_at; /* Equal where the last read did not find `missed_address`. */
        uint64_t missed_address;
        uint32_t epoch;
    } maps; /* The last read of /proc/PID/maps, by code_updates.c. */

    bool has_ended, is_retired; /* It is retired once its last rows are in a batch. */
    int64_t ended_at;
    int exit_status; /* As wait gives it; -1 where unknown. */

    struct process_account *account;
    struct ring_process *ring;
    struct proc_process *proc;
    struct memory_process *memory;
    struct perf_process *perf;
    struct offcpu_process *offcpu;
    struct descriptors_process *descriptors;
    struct turns_process *turns;
    struct interpreter_process *interpreter;
};

static inline struct process *process_find(const struct session *session, pid_t pid) {
    return map_get_pointer(&session->by_pid, (uint32_t)pid);
}

static inline bool process_has_live_ring(const struct process *process) {
    return process->probes.header && !(process->probes.failures & FAILURES_FINAL);
}

static inline void process_set_exit_status(struct process *process, int status) {
    process->exit_status = status;
}
