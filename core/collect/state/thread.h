/* One watched thread, and a process's table of them. */
#pragma once

#include "core/collect/kernel/proc_files.h"
#include "core/collect/state/process.h"

/* A thread is young until it has used this much CPU time. */
#define THREAD_YOUTH (50 * MILLISECOND)

/* Whether it has a perf event. LEAVING: its timer has been told to take over; LEFT: it has. */
enum perf_stage { PERF_OFF, PERF_ON, PERF_LEAVING, PERF_LEFT };

struct thread {
    struct task_files files;
    pid_t own_tid; /* In its own pid namespace. */
    name_id name;
    name_id given_name;         /* By an interpreter. It comes before the kernel's. */
    bool is_gone, was_gone;     /* /proc no longer has it; and that was so at the last tick too. */
    bool has_ended;             /* All of its time has been credited. */
    enum perf_stage perf_stage; /* Written by sampler_choice.c. */
    struct {
        bool is_announced; /* They know the thread, so timer samples can be expected. */
        bool has_told_end; /* They gave its final CPU clock. */
        uint64_t routine;
        stack_id created_by;
    } probes; /* What the probes have said of it. Written by ring/. */

    struct thread_account *account;
    struct ring_thread *ring;
    struct perf_thread *perf;
    struct offcpu_thread *offcpu;
    struct turns_thread *turns;
    struct sampler_evidence *choice;
    struct interpreter_thread *interpreter;
};

/* Finds a thread that has not ended by the id that it has for itself; NULL for none. */
struct thread *thread_find(const struct process *process, pid_t own_tid);
/* The same, adding it if need be. May still return NULL. */
struct thread *thread_find_or_add(struct process *process, pid_t own_tid, int64_t born,
                                  int64_t cpu_clock);
/* Adds the threads that /proc lists and we do not know. `are_old`: they began before we came. */
void thread_scan(struct process *process, bool are_old);
/* Any thread that is live; NULL for none. */
struct thread *thread_any_live(const struct process *process);
/* `thread` may be NULL, for the process as a whole. */
struct task thread_task(const struct process *process, const struct thread *thread);
/* The id that a thread of /proc has for itself, where it shares a pid namespace with `process`. */
pid_t thread_own_tid(const struct process *process, pid_t pid, pid_t tid);
/* The id that names a thread in our own system calls. */
pid_t thread_call_tid(const struct process *process, const struct thread *thread);
bool thread_uses_perf_events(const struct process *process, const struct thread *thread);

static inline bool thread_is_live(const struct thread *thread) {
    return !thread->has_ended && !thread->is_gone;
}

static inline void thread_set_gone(struct thread *thread) {
    thread->is_gone = true;
}
