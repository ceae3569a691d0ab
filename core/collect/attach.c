#include "core/collect/attach.h"

#include "core/collect/lifecycle.h"
#include "core/collect/perf/faults.h"
#include "core/collect/proc/refresh.h"
#include "core/collect/sink/notices.h"
#include "core/collect/sink/sink.h"

#include <errno.h>
#include <unistd.h>

/* Asking each of a process's threads for its children stops being cheap at about this many. */
enum { MAX_THREADS_ASKED = 16 };

#define WAY_OUT "start the program with proftop -- COMMAND"

static void sample_threads(struct process *process) {
    int cause = 0;
    code_map_read(&process->code, 0, false);
    interpreter_look(process);
    array_each (thread, &process->threads)
        if (perf_events_watch(process->session->perf, (*thread)->files.tid, PERF_DESCENDANTS,
                              interpreter_of(process)))
            process->has_perf_events = true;
        else if (errno != ESRCH && (cause = errno) == EMFILE)
            break;
    if (process->has_perf_events)
        sink_note_sampler(process->session, SAMPLER_PERF);
    if (cause)
        notice_perf_refusal(process->session, cause, WAY_OUT);
}

static struct process *watch(struct session *session, pid_t pid, bool is_old) {
    struct task_stat stat;
    struct task_status status;
    if (!proc_read_stat_of(pid, pid, &stat) || !proc_read_status_of(pid, pid, &status) ||
        (stat.state == 'Z' && status.threads <= 1) || status.group != pid || pid == getpid())
        return NULL;
    struct process *process = lifecycle_add_process(session, pid, status.own_tid, stat.name);
    if (!process)
        return NULL;
    if (is_old) {
        sink_skip_earlier_cpu(process);
        sink_note_process_clock(process, process->account->cpu_at_start);
    }
    thread_scan(process, is_old);
    if (is_old && session->perf->buffers.count)
        sample_threads(process);
    const struct thread *thread = thread_any_live(process);
    if (thread)
        code_map_use_thread(&process->code, thread->files.tid, thread->files.tid);
    refresh_image(process);
    session->listener.on_process(session->listener.context, process);
    return process;
}

void attach_find_children(struct session *session, bool are_old) {
    pids children = {0};
    for (size_t i = 0; i < session->processes.count; i++) {
        const struct process *parent = session->processes.items[i];
        children.count = 0;
        if (parent->has_ended || (!are_old && parent->has_perf_events))
            continue;
        size_t asked = MIN(parent->threads.count, are_old ? SIZE_MAX : MAX_THREADS_ASKED);
        for (size_t k = 0; k < asked; k++)
            proc_list_children(parent->proc_pid, parent->threads.items[k]->files.tid, &children);
        /* The viewer, which is our parent, may well descend from the shell that it attached to. */
        array_each (child, &children)
            if (!process_find(session, *child) && *child != getppid())
                watch(session, *child, are_old);
    }
    array_free(&children);
}

bool attach_process(struct session *session, pid_t pid, struct error *error) {
    struct perf_events *events = session->perf;
    struct task_status status;
    if (!proc_read_status_of(pid, pid, &status))
        return errno == ENOENT || errno == ESRCH
                   ? fail(error, "there is no process %d", pid)
                   : fail(error, "cannot read process %d: %s", pid, strerror(errno));
    if (!perf_events_open(events))
        notice_perf_refusal(session, events->refusal, WAY_OUT);
    else if (events->stack_bytes < 32 << 10)
        model_notice(session->model,
                     "So little memory may be locked that on-CPU stacks are cut at %u KiB. Raise "
                     "ulimit -l, or end other profilers.",
                     events->stack_bytes >> 10);
    struct process *process = watch(session, status.group, true);
    if (!process)
        return fail(error, "process %d has ended", pid);
    if (process->has_perf_events && session->is_perf_user_only)
        notice_perf_user_only(session, WAY_OUT);
    attach_find_children(session, true);
    faults_start(session); /* Last, so that the CPU's events get the descriptors first. */
    return true;
}
