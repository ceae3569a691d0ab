#include "core/collect/process.h"

#include "core/base/seccomp_trial.h"
#include "core/collect/code_updates.h"
#include "core/collect/events.h"
#include "core/collect/ring_header.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_NAMED_LOCKS = 8192 };

struct process *process_find(const struct sampler *sampler, pid_t pid) {
    return map_get_pointer(&sampler->by_pid, (uint32_t)pid);
}

static void begin_image(struct process *process, const char *name) {
    process->name = sampler_name(process->sampler, name);
    process->code.binaries = &process->sampler->binaries;
    process->code.own_pid = process->own_pid;
    process->code.find_mappings = code_updates_learn;
    process->code.context = process;
    clock_gettime(CLOCK_REALTIME, &process->code.start_time);
    code_map_use_thread(&process->code, process->proc_pid, process->pid);
}

struct process *process_add(struct sampler *sampler, pid_t pid, pid_t own_pid, const char *name) {
    if (sampler->processes.count >= SAMPLER_MAX_PROCESSES) {
        model_notice(sampler->model, "Past %d processes at once, further ones are not watched.",
                     SAMPLER_MAX_PROCESSES);
        sampler_read(sampler, 0, SERIES_LOST, 1);
        return NULL;
    }
    struct process *process = memory_zeroed(1, sizeof *process);
    process->sampler = sampler;
    process->pid = pid;
    process->own_pid = own_pid;
    process->pidfd =
        seccomp_trial_survives(SYS_pidfd_open) ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    process->proc_pid = proc_pid_of(process->pidfd, pid);
    process->shown_pid = process->proc_pid ?: own_pid;
    process->probes = sampler->tuning.probes;
    process->exit_status = -1;
    process->clock =
        (clockid_t)(~(uint32_t)pid << 3 | 2); /* clock_getcpuclockid, without its check. */
    begin_image(process, name);
    array_push(&sampler->processes, process);
    map_set(&sampler->by_pid, (uint32_t)pid, (uintptr_t)process);
    return process;
}

void process_release_holdings(struct process *process) {
    struct batch *batch = &process->sampler->batch;
    holdings_release(&process->heap, batch);
    for (size_t i = 0; i < RING_MAX_PROFILES; i++)
        holdings_release(&process->custom[i], batch);
    regions_unmap(&process->regions, 0, UINT64_MAX, batch);
}

bool process_holds_anything(const struct process *process) {
    for (size_t i = 0; i < RING_MAX_PROFILES; i++)
        if (process->custom[i].all.count)
            return true;
    return process->heap.all.count || process->regions.total;
}

void process_drop_image(struct process *process) {
    events_drain(process, true);
    events_count_losses(process);
    ring_header_expects_children(process);
    ring_reader_unmap(&process->ring);
    process_release_holdings(process);
    code_map_clear(&process->code);
    map_free(&process->creations);
    map_free(&process->lock_stacks);
    memset(process->custom_tracks, 0, sizeof process->custom_tracks);
    process->marks = (struct ring_marks){0};
    process->looked_ahead = process->spawns_joined = process->spawns_seen = 0;
    process->maps_read_at = process->settled_since = process->settled_epoch = 0;
    process->program_inode = 0;
}

void process_exec(struct process *process, const char *name) {
    process_drop_image(process);
    begin_image(process, name);
    bool was_alone = true;
    array_each (thread, &process->threads)
        was_alone &= (*thread)->files.tid == process->shown_pid || (*thread)->has_ended;
    array_each (item, &process->threads) {
        struct thread *thread = *item;
        /* Any thread may have made the exec; it then has the first one's id but its own clock. */
        if (was_alone && thread->files.tid == process->shown_pid && !thread->has_ended) {
            thread->name = thread->account.name = process->name;
            thread_forget_program(process, thread);
            thread->account.last_cpu_stack = thread->account.last_parked_stack = STACK_EMPTY;
        } else {
            thread_end(process, thread, process->sampler->now);
        }
    }
}

void process_free(struct process *process) {
    ring_reader_unmap(&process->ring);
    process_drop_image(process);
    array_each (thread, &process->threads)
        thread_free(*thread);
    process->sampler->thread_count -= process->threads.count;
    if (process_find(process->sampler, process->pid) == process)
        map_remove(&process->sampler->by_pid, (uint32_t)process->pid);
    if (process->pidfd >= 0)
        close(process->pidfd);
    array_free(&process->threads);
    array_free(&process->lively);
    map_free(&process->by_tid);
    map_free(&process->by_own_tid);
    map_free(&process->just_ended);
    free(process);
}

static struct thread *living(const struct map *threads, pid_t tid) {
    struct thread *thread = map_get_pointer(threads, (uint32_t)tid);
    return thread && !thread->has_ended ? thread : NULL;
}

static void add_listed_thread(struct process *process, pid_t tid, bool is_old) {
    struct task_files files = {process->proc_pid, tid};
    struct task_stat stat;
    struct task_status status = {.own_tid = tid};
    struct schedule schedule = {0};
    bool is_there = proc_read_stat(&files, &stat) && stat.state != 'Z' && stat.state != 'X' &&
                    proc_read_schedule(&files, &schedule);
    if (is_there && process->own_pid != process->proc_pid)
        proc_read_status(&files, &status);
    proc_close(&files, false);
    /* Of a thread that began since the last scan, all the CPU time is ours to account for. */
    int64_t now = process->sampler->now;
    is_old |= schedule.run_ns > 3 * TICK_INTERVAL;
    struct thread *thread =
        is_there ? thread_add(process, tid, status.own_tid, is_old ? now : now - schedule.run_ns,
                              is_old ? schedule.run_ns : 0)
                 : NULL;
    if (thread)
        thread->name = thread->account.name = sampler_name(process->sampler, stat.name);
}

void process_scan_threads(struct process *process, bool are_old) {
    pids tids = {0};
    proc_list_threads(process->proc_pid, &tids);
    array_each (tid, &tids)
        if (!map_get(&process->by_tid, (uint32_t)*tid) &&
            !map_get(&process->just_ended, (uint32_t)*tid))
            add_listed_thread(process, *tid, are_old);
    array_free(&tids);
}

struct thread *process_thread(struct process *process, pid_t own_tid, int64_t born,
                              int64_t cpu_clock) {
    struct thread *thread = living(&process->by_own_tid, own_tid);
    if (thread || own_tid <= 0 || process->has_ended)
        return thread;
    if (process->own_pid == process->shown_pid || own_tid == process->own_pid)
        return thread_add(process, own_tid == process->own_pid ? process->shown_pid : own_tid,
                          own_tid, born, cpu_clock);
    /* In another pid namespace, only /proc can tell which thread this is. */
    process_scan_threads(process, false);
    if ((thread = living(&process->by_own_tid, own_tid)))
        return thread;
    thread = thread_add(process, own_tid, own_tid, born, cpu_clock);
    if (thread)
        thread->is_gone = true;
    return thread;
}

bool process_is_alive(const struct process *process) {
    if (process->pidfd >= 0)
        return poll(&(struct pollfd){process->pidfd, POLLIN}, 1, 0) == 0;
    struct task_files files = {process->proc_pid, process->proc_pid};
    struct task_stat stat;
    struct task_status status;
    bool is_alive =
        proc_read_stat(&files, &stat) &&
        (stat.state != 'Z' || (proc_read_status(&files, &status) && status.threads > 1));
    proc_close(&files, false);
    return is_alive;
}

/* A process that is not our child leaves its status in /proc until it is reaped, and from Linux
 * 6.15 on with its pidfd after that. */
static int find_exit_status(const struct process *process) {
    enum { INFO_EXIT = 8 };
    struct pidfd_facts {
        uint64_t mask, group;
        uint32_t ids[11];
        int32_t exit_status;
    } facts = {.mask = INFO_EXIT};
    struct task_files files = {process->proc_pid, process->proc_pid};
    struct task_stat stat;
    bool is_zombie = proc_read_stat(&files, &stat) && stat.state == 'Z';
    proc_close(&files, false);
    if (is_zombie && stat.exit_status)
        return stat.exit_status;
    if (seccomp_trial_survives(SYS_ioctl) &&
        ioctl(process->pidfd, _IOWR(0xff, 11, struct pidfd_facts), &facts) == 0 &&
        (facts.mask & INFO_EXIT))
        return facts.exit_status;
    /* /proc also shows 0 to those who may not know. */
    return is_zombie && !process->was_told_no_access && !process->has_probes ? 0 : -1;
}

void process_end(struct process *process) {
    if (process->has_ended)
        return;
    events_drain(process, true);
    process->has_ended = true;
    process->ended_at = process->sampler->now;
    if (process->exit_status < 0 && !process->was_stopped)
        process->exit_status = find_exit_status(process);
    if (process->pidfd >= 0)
        close(process->pidfd);
    process->pidfd = -1;
}

void process_describe_end(const struct process *process, struct buffer *words) {
    int status = process->exit_status;
    if (process->was_stopped)
        buffer_add_text(words, "stopped sampling");
    else if (status < 0)
        buffer_add_text(words, "ended without calling exit: killed or crashed");
    else if (WIFSIGNALED(status))
        buffer_format(words, "killed by SIG%s", sigabbrev_np(WTERMSIG(status)) ?: "RT");
    else
        buffer_format(words, "exited with status %d", WEXITSTATUS(status));
}

struct unwind_result process_unwind(struct process *process, const struct unwind_input *input) {
    struct unwind_result result = unwind_stack(&process->code, input);
    process->counts.samples++;
    process->counts.cut += !result.is_whole;
    if (result.stack == STACK_OTHER)
        model_notice(
            process->sampler->model,
            "The limit on distinct stacks has been reached; new ones are counted as [other].");
    return result;
}

stack_id process_lock_stack(struct process *process, uint64_t address) {
    stack_id stack = (stack_id)map_get(&process->lock_stacks, address);
    if (stack || process->lock_stacks.count >= MAX_NAMED_LOCKS)
        return stack ?: STACK_OTHER;
    struct model *model = process->sampler->model;
    struct buffer name = {0};
    if (!code_map_name_variable(&process->code, address, &name))
        buffer_format(&name, "0x%" PRIx64, address);
    stack = model_named_stack(model, model_text(model, sampler_name(process->sampler, name.items)));
    array_free(&name);
    map_set(&process->lock_stacks, address, stack);
    return stack;
}
