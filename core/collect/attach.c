#include "core/collect/attach.h"

#include "core/collect/code_updates.h"
#include "core/collect/gaps.h"

#include <errno.h>
#include <unistd.h>

/* Asking each of a process's threads for its children stops being cheap at about this many. */
enum { MAX_THREADS_ASKED = 16 };

static void explain_refusal(struct model *model, int cause) {
    long paranoia = gaps_kernel_setting("perf_event_paranoid", 2);
    const char *way_out = "or start the program with proftop -- COMMAND";
    if (cause == EMFILE)
        model_notice(model,
                     "There are too many threads to sample them all, so some CPU time has no "
                     "stack. Raise ulimit -n, %s.",
                     way_out);
    else if (paranoia > 2 && geteuid() != 0)
        model_notice(model,
                     "CPU time has no stack, because kernel.perf_event_paranoid is %ld. Set it to "
                     "2 or less, run as root, %s.",
                     paranoia, way_out);
    else
        model_notice(model,
                     "CPU time has no stack, because perf events are refused (%s) though "
                     "kernel.perf_event_paranoid is %ld: the process is another user's, or a "
                     "container forbids them. Run as root with CAP_PERFMON, %s.",
                     strerror(cause), paranoia, way_out);
}

static struct process *watch(struct sampler *sampler, struct perf_events *events, pid_t pid,
                             bool is_old) {
    struct task task = {pid, pid};
    struct task_stat stat;
    struct task_status status;
    bool is_there = proc_read_stat(&task, &stat) && proc_read_status(&task, &status) &&
                    (stat.state != 'Z' || status.threads > 1);
    proc_close(&task, false);
    struct process *process = is_there && status.group == pid && pid != getpid()
                                  ? process_add(sampler, pid, status.own_tid, stat.name)
                                  : NULL;
    if (!process)
        return NULL;
    process->cpu_clock = process->cpu_at_start = is_old ? MAX(clock_read(process->clock), 0) : 0;
    process_scan_threads(process, is_old);
    if (is_old && events->buffers.count && !perf_events_watch(events, process))
        explain_refusal(sampler->model, errno);
    if (process->threads.count)
        code_map_reach_through(&process->code, process->threads.items[0]->task.tid,
                               process->threads.items[0]->task.tid);
    code_updates_check_image(process);
    events->on_new_process(events->context, process);
    return process;
}

static void watch_children(struct sampler *sampler, struct perf_events *events, bool are_old) {
    pids children = {0};
    for (size_t i = 0; i < sampler->processes.count; i++) {
        const struct process *parent = sampler->processes.items[i];
        children.count = 0;
        if (parent->has_ended || (!are_old && parent->has_perf_events))
            continue;
        for (size_t k = 0;
             k < (are_old ? parent->threads.count : MIN(parent->threads.count, MAX_THREADS_ASKED));
             k++)
            proc_list_children(parent->proc_pid, parent->threads.items[k]->task.tid, &children);
        /* The viewer, which is our parent, may well descend from the shell that it attached to. */
        array_each (child, &children)
            if (!process_find(sampler, *child) && *child != getppid())
                watch(sampler, events, *child, are_old);
    }
    array_free(&children);
}

void attach_find_children(struct sampler *sampler, struct perf_events *events) {
    watch_children(sampler, events, false);
}

bool attach_process(struct sampler *sampler, struct perf_events *events, pid_t pid,
                    struct error *error) {
    struct task task = {pid, pid};
    struct task_status status;
    bool is_there = proc_read_status(&task, &status);
    int cause = errno;
    proc_close(&task, false);
    if (!is_there)
        return cause == ENOENT || cause == ESRCH
                   ? fail(error, "there is no process %d", pid)
                   : fail(error, "cannot read process %d: %s", pid, strerror(cause));
    if (!perf_events_open(events, sampler))
        explain_refusal(sampler->model, errno);
    struct process *process = watch(sampler, events, status.group, true);
    if (!process)
        return fail(error, "process %d has ended", pid);
    if (process->has_perf_events && events->is_user_only)
        model_notice(sampler->model,
                     "CPU time in the kernel has no stack, because kernel.perf_event_paranoid is "
                     "%ld. Set it to 1, run as root, or start the program with proftop -- COMMAND.",
                     gaps_kernel_setting("perf_event_paranoid", 2));
    watch_children(sampler, events, true);
    return true;
}
