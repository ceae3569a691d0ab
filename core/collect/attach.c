#include "core/collect/attach.h"

#include "core/collect/code_updates.h"
#include "core/collect/gaps.h"

#include <errno.h>
#include <unistd.h>

/* Asking each of a process's threads for its children stops being cheap at about this many. */
enum { MAX_THREADS_ASKED = 16 };

#define WAY_OUT "start the program with proftop -- COMMAND"

static void sample_threads(struct perf_events *events, struct process *process) {
    int cause = 0;
    array_each (thread, &process->threads)
        if (perf_events_watch(events, (*thread)->files.tid, PERF_DESCENDANTS))
            process->has_perf_events = process->sampler->uses_perf_events = true;
        else if (errno != ESRCH && (cause = errno) == EMFILE)
            break;
    if (cause)
        gaps_explain_perf_refusal(process->sampler->model, cause, WAY_OUT);
}

static struct process *watch(struct sampler *sampler, struct perf_events *events, pid_t pid,
                             bool is_old) {
    struct task_files files = {pid, pid};
    struct task_stat stat;
    struct task_status status;
    bool is_there = proc_read_stat(&files, &stat) && proc_read_status(&files, &status) &&
                    (stat.state != 'Z' || status.threads > 1);
    proc_close(&files, false);
    struct process *process = is_there && status.group == pid && pid != getpid()
                                  ? process_add(sampler, pid, status.own_tid, stat.name)
                                  : NULL;
    if (!process)
        return NULL;
    process->cpu_clock = process->cpu_at_start = is_old ? MAX(clock_read(process->clock), 0) : 0;
    process_scan_threads(process, is_old);
    if (is_old && events->buffers.count)
        sample_threads(events, process);
    if (process->threads.count)
        code_map_use_thread(&process->code, process->threads.items[0]->files.tid,
                            process->threads.items[0]->files.tid);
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
            proc_list_children(parent->proc_pid, parent->threads.items[k]->files.tid, &children);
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
    struct task_files files = {pid, pid};
    struct task_status status;
    bool is_there = proc_read_status(&files, &status);
    int cause = errno;
    proc_close(&files, false);
    if (!is_there)
        return cause == ENOENT || cause == ESRCH
                   ? fail(error, "there is no process %d", pid)
                   : fail(error, "cannot read process %d: %s", pid, strerror(cause));
    events->reports_code = true;
    if (!perf_events_open(events))
        gaps_explain_perf_refusal(sampler->model, events->refusal, WAY_OUT);
    else if (events->stack_bytes < 32 << 10)
        model_notice(sampler->model,
                     "So little memory may be locked that on-CPU stacks are cut at %u KiB. Raise "
                     "ulimit -l, or end other profilers.",
                     events->stack_bytes >> 10);
    struct process *process = watch(sampler, events, status.group, true);
    if (!process)
        return fail(error, "process %d has ended", pid);
    if (process->has_perf_events && sampler->is_perf_user_only)
        model_notice(sampler->model,
                     "CPU time in the kernel has no stack, because kernel.perf_event_paranoid is "
                     "%ld. Set it to 1, run as root, or start the program with proftop -- COMMAND.",
                     gaps_kernel_setting("perf_event_paranoid", 2));
    watch_children(sampler, events, true);
    return true;
}
