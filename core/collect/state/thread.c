#include "core/collect/state/thread.h"

struct thread *thread_find(const struct process *process, pid_t own_tid) {
    struct thread *thread = map_get_pointer(&process->by_own_tid, (uint32_t)own_tid);
    return thread && !thread->has_ended ? thread : NULL;
}

pid_t thread_own_tid(const struct process *process, pid_t pid, pid_t tid) {
    struct task_status status;
    bool may_differ = process->own_pid != process->proc_pid;
    return may_differ && proc_read_status_of(pid, tid, &status) ? status.own_tid : tid;
}

static void add_listed_thread(struct process *process, pid_t tid, bool is_old) {
    struct session *session = process->session;
    struct task_files files = {process->proc_pid, tid, .is_transient = true};
    struct task_stat stat;
    struct schedule schedule;
    if (!proc_read_stat(&files, &stat) || stat.state == 'Z' || stat.state == 'X' ||
        !proc_read_schedule(&files, &schedule))
        return;
    pid_t own_tid = thread_own_tid(process, process->proc_pid, tid);
    /* Of a thread that began since the last scan, all the CPU time is ours to account for. */
    int64_t earlier_cpu = is_old || schedule.run_ns > 3 * TICK_INTERVAL ? schedule.run_ns : 0;
    struct thread *thread = session->hooks->add_thread(
        process, tid, own_tid, session->now - (schedule.run_ns - earlier_cpu), earlier_cpu);
    if (thread)
        thread->name = session_name(session, stat.name);
}

void thread_scan(struct process *process, bool are_old) {
    pids tids = {0};
    proc_list_threads(process->proc_pid, &tids);
    array_each (tid, &tids)
        if (!map_get(&process->by_tid, (uint32_t)*tid) &&
            !map_get(&process->just_ended, (uint32_t)*tid))
            add_listed_thread(process, *tid, are_old);
    array_free(&tids);
}

struct thread *thread_find_or_add(struct process *process, pid_t own_tid, int64_t born,
                                  int64_t cpu_clock) {
    struct thread *thread = thread_find(process, own_tid);
    if (thread || own_tid <= 0 || process->has_ended)
        return thread;
    if (process->own_pid == process->shown_pid || own_tid == process->own_pid)
        return process->session->hooks->add_thread(
            process, own_tid == process->own_pid ? process->shown_pid : own_tid, own_tid, born,
            cpu_clock);
    /* In another pid namespace, only /proc can tell which thread this is. */
    thread_scan(process, false);
    if ((thread = thread_find(process, own_tid)))
        return thread;
    thread = process->session->hooks->add_thread(process, own_tid, own_tid, born, cpu_clock);
    if (thread)
        thread->is_gone = true;
    return thread;
}

struct thread *thread_any_live(const struct process *process) {
    array_each (thread, &process->threads)
        if (thread_is_live(*thread))
            return *thread;
    return NULL;
}

struct task thread_task(const struct process *process, const struct thread *thread) {
    return (struct task){process->shown_pid, thread ? thread->files.tid : 0, process->name,
                         thread ? thread->name : process->name};
}

/* The thread's own id where we know it: once the first thread has exited, the kernel reads no
 * memory through the process's id. */
pid_t thread_call_tid(const struct process *process, const struct thread *thread) {
    return process->pid == process->proc_pid  ? thread->files.tid
           : process->pid == process->own_pid ? thread->own_tid
                                              : process->pid;
}

bool thread_uses_perf_events(const struct process *process, const struct thread *thread) {
    return process->has_perf_events || process->cpu_sampler == SAMPLER_PERF ||
           thread->perf_stage == PERF_ON || thread->perf_stage == PERF_LEAVING;
}
