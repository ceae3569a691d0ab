#include "core/collect/lifecycle.h"

#include "core/base/seccomp_trial.h"
#include "core/collect/descriptors/inventory.h"
#include "core/collect/descriptors/stamps.h"
#include "core/collect/memory/survey.h"
#include "core/collect/offcpu/poller.h"
#include "core/collect/perf/records.h"
#include "core/collect/proc/exits.h"
#include "core/collect/proc/limits.h"
#include "core/collect/proc/refresh.h"
#include "core/collect/python/runtime.h"
#include "core/collect/ring/header.h"
#include "core/collect/ring/image.h"
#include "core/collect/ring/modules.h"
#include "core/collect/ring/records.h"
#include "core/collect/ring/spawns.h"
#include "core/collect/sampler_choice.h"
#include "core/collect/sink/thread_time.h"
#include "core/collect/state/code_updates.h"
#include "core/collect/targets/target.h"
#include "core/collect/turns/state.h"

#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_PROCESSES = 8192, MAX_THREADS = 65536 };

/* Each of these three is one allocation, freed through its first member. */
struct session_parts {
    struct session session;
    struct sink sink;
    struct spawns spawns;
    struct perf_events perf;
    struct faults faults;
    struct poller poller;
    struct descriptors descriptors;
    struct targets targets;
    struct survey survey;
    struct limits limits;
    struct interpreters interpreters;
};

struct process_parts {
    struct process process;
    struct process_account account;
    struct proc_process proc;
    struct memory_process memory;
    struct perf_process perf;
    struct offcpu_process offcpu;
    struct turns_process turns;
    struct ring_process ring;
    struct descriptors_process descriptors;
    struct interpreter_process interpreter;
};

struct thread_parts {
    struct thread thread;
    struct thread_account account;
    struct offcpu_thread offcpu;
    struct turns_thread turns;
    struct ring_thread ring;
    struct perf_thread perf;
    struct sampler_evidence choice;
    struct interpreter_thread interpreter;
};

static struct thread *add_thread(struct process *process, pid_t tid, pid_t own_tid, int64_t born,
                                 int64_t cpu_clock) {
    struct session *session = process->session;
    if (session->thread_count >= MAX_THREADS) {
        model_notice(session->model, "Past %d threads, further ones are not watched.", MAX_THREADS);
        return NULL;
    }
    struct thread_parts *parts = memory_zeroed(1, sizeof *parts);
    struct thread *thread = &parts->thread;
    *thread = (struct thread){
        .files = {process->proc_pid, tid},
        .own_tid = own_tid,
        .name = process->name,
        .account = &parts->account,
        .ring = &parts->ring,
        .perf = &parts->perf,
        .offcpu = &parts->offcpu,
        .turns = &parts->turns,
        .choice = &parts->choice,
        .interpreter = &parts->interpreter,
    };
    session->thread_count++;
    array_push(&process->threads, thread);
    map_set(&process->by_tid, (uint32_t)tid, (uintptr_t)thread);
    map_set(&process->by_own_tid, (uint32_t)own_tid, (uintptr_t)thread);
    thread_time_begin(process, thread, born, cpu_clock);
    poller_add_thread(process, thread);
    return thread;
}

void lifecycle_end_thread(struct process *process, struct thread *thread, int64_t ended) {
    if (thread->has_ended)
        return;
    thread->has_ended = true;
    ring_header_resume_timer(process, thread);
    thread_time_end(process, thread, ended);
    proc_close(&thread->files, false);
}

void lifecycle_free_thread(struct process *process, struct thread *thread) {
    if (map_get_pointer(&process->by_tid, (uint32_t)thread->files.tid) == thread)
        map_remove(&process->by_tid, (uint32_t)thread->files.tid);
    if (map_get_pointer(&process->by_own_tid, (uint32_t)thread->own_tid) == thread)
        map_remove(&process->by_own_tid, (uint32_t)thread->own_tid);
    map_set(&process->just_ended, (uint32_t)thread->files.tid, 1);
    process->session->thread_count--;
    fault_events_forget(&process->session->faults->events, thread);
    proc_close(&thread->files, false);
    thread_time_free(thread);
    free(thread->offcpu->fingerprints);
    free(thread);
}

struct process *lifecycle_add_process(struct session *session, pid_t pid, pid_t own_pid,
                                      const char *name) {
    if (session->processes.count >= MAX_PROCESSES) {
        model_notice(session->model, "Past %d processes at once, further ones are not watched.",
                     MAX_PROCESSES);
        sink_add_reading(session, 0, SERIES_LOST, 1);
        return NULL;
    }
    struct process_parts *parts = memory_zeroed(1, sizeof *parts);
    struct process *process = &parts->process;
    *process = (struct process){
        .session = session,
        .pid = pid,
        .own_pid = own_pid,
        .pidfd = seccomp_trial_survives(SYS_pidfd_open) ? (int)syscall(SYS_pidfd_open, pid, 0) : -1,
        .clock = (clockid_t)(~(uint32_t)pid << 3 | 2), /* clock_getcpuclockid, without its check. */
        .name = session_name(session, name),
        .exit_status = -1,
        .account = &parts->account,
        .ring = &parts->ring,
        .proc = &parts->proc,
        .descriptors = &parts->descriptors,
        .memory = &parts->memory,
        .perf = &parts->perf,
        .offcpu = &parts->offcpu,
        .turns = &parts->turns,
        .interpreter = &parts->interpreter,
    };
    process->proc_pid = proc_pid_of(process->pidfd, pid);
    process->shown_pid = process->proc_pid ?: own_pid;
    ring_header_write_settings(process);
    code_updates_begin(process);
    array_push(&session->processes, process);
    map_set(&session->by_pid, (uint32_t)pid, (uintptr_t)process);
    return process;
}

/* The child of an attached process inherits its perf events, and its code. */
static struct process *fork_process(const struct process *parent, pid_t pid) {
    struct session *session = parent->session;
    pid_t own_pid = thread_own_tid(parent, pid, pid);
    const char *name = model_text(session->model, parent->name);
    struct process *process = lifecycle_add_process(session, pid, own_pid, name);
    if (!process)
        return NULL;
    process->has_perf_events = true;
    touched_pages_begin(&process->perf->touched, parent->perf->touched.memory);
    array_each (mapping, &parent->code.mappings)
        code_map_add(&process->code, mapping);
    session->listener.on_process(session->listener.context, process);
    return process;
}

static void drop_image(struct process *process) {
    survey_forget(process);
    ring_image_close(process);
    interpreter_forget(process);
    code_map_clear(&process->code);
    lock_names_free(&process->account->locks);
    touched_pages_release(&process->perf->touched, &process->session->sink->batch);
    *process->perf = (struct perf_process){0};
    process->account->title = (struct process_title){0};
    process->proc->program_inode = 0;
}

static void exec_process(struct process *process, const char *name, int64_t time) {
    ring_records_drain(process, true);
    ring_image_count_losses(process);
    spawns_are_expected(process);
    inventory_before_exec(process);
    drop_image(process);
    process->name = session_name(process->session, name);
    process->image_since = time;
    code_updates_begin(process);
    /* Any thread may make the exec, and then has the first one's id but its own CPU clock. So the
     * first thread is known to go on only where it was the only one. */
    bool was_alone = true;
    array_each (thread, &process->threads)
        was_alone &= (*thread)->files.tid == process->shown_pid || (*thread)->has_ended;
    array_each (item, &process->threads) {
        struct thread *thread = *item;
        if (was_alone && !thread->has_ended) {
            thread->name = process->name;
            thread->given_name = NAME_NONE;
            thread->offcpu->woken_in = STACK_EMPTY;
            thread_time_exec(thread);
            sampler_choice_note_exec(process, thread);
        } else {
            lifecycle_end_thread(process, thread, process->session->now);
        }
    }
}

void lifecycle_join(struct session *session, pid_t pid, struct greeting *greeting, int ring_fd) {
    /* The process may be in a time namespace of its own. */
    int64_t now = clock_now(), time = greeting->join.time;
    time = time <= now && time > now - 10 * SECOND ? time : now;
    /* Samples from before an exec need the code of the program before. */
    perf_records_drain(session->perf, time);
    struct process *process = process_find(session, pid);
    greeting->join.name[sizeof greeting->join.name - 1] = '\0';
    /* A short command may have forked, made its exec and ended before we hear of any of it. */
    if (process && !process->is_retired && !process->probes.was_stopped &&
        process->exit_status < 0) {
        process->has_ended = false;
        exec_process(process, greeting->join.name, time);
    } else {
        if (process)
            lifecycle_end_process(process);
        spawns_note_join(session, greeting);
        if (!(process = lifecycle_add_process(session, pid, greeting->pid, greeting->join.name)))
            return;
        process->has_probes = true;
        process->image_since = time;
        /* All the CPU time of a process that has only just begun is ours to account for. */
        if (greeting->join.is_late)
            sink_skip_earlier_cpu(process);
    }
    process->cpu_sampler =
        greeting->join.sampler < SAMPLER_COUNT ? greeting->join.sampler : SAMPLER_AUTO;
    ring_image_open(process, greeting, ring_fd);
    session->listener.on_process(session->listener.context, process);
}

void lifecycle_end_process(struct process *process) {
    if (process->has_ended)
        return;
    ring_records_drain(process, true);
    process->has_ended = true;
    process->ended_at = process->session->now;
    if (process->exit_status < 0 && !process->probes.was_stopped)
        process->exit_status = exits_find_status(process);
    if (process->pidfd >= 0)
        close(process->pidfd);
    process->pidfd = -1;
    const struct session_listener *listener = &process->session->listener;
    if (listener->on_end)
        listener->on_end(listener->context, process);
}

void lifecycle_end_if_dead(struct process *process) {
    if (!process->has_ended && !exits_is_alive(process))
        lifecycle_end_process(process);
}

void lifecycle_free_process(struct process *process) {
    inventory_free_process(process);
    drop_image(process);
    array_each (thread, &process->threads)
        lifecycle_free_thread(process, *thread);
    if (process_find(process->session, process->pid) == process)
        map_remove(&process->session->by_pid, (uint32_t)process->pid);
    if (process->pidfd >= 0)
        close(process->pidfd);
    array_free(&process->threads);
    array_free(&process->offcpu->active);
    array_free(&process->offcpu->large_sets);
    map_free(&process->by_tid);
    map_free(&process->by_own_tid);
    map_free(&process->just_ended);
    free(process);
}

static const struct session_hooks hooks = {
    .add_thread = add_thread,
    .end_thread = lifecycle_end_thread,
    .fork = fork_process,
    .exec = exec_process,
    .read_modules_ahead = ring_modules_read_ahead,
    .timer_sampled = sampler_choice_note_timer_sample,
    .perf_sampled = sampler_choice_note_perf_sample,
    .opened = stamps_take_event,
    .perf_lost = sampler_choice_note_loss,
};

static const struct interpreter_kind *const interpreter_kinds[] = {&python_kind, NULL};

struct session *lifecycle_open_session(struct model *model, struct session_listener listener) {
    struct session_parts *parts = memory_zeroed(1, sizeof *parts);
    struct timespec tick = {0};
    /* The coarse clock advances once a kernel tick. */
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    int64_t now = clock_now();
    parts->session = (struct session){
        .model = model,
        .settings = {HZ_DEFAULT, PROBES_ALL, HEAP_RATE_DEFAULT, true},
        .origin = now,
        .now = now,
        .kernel_tick = tick.tv_nsec ?: 4 * MILLISECOND,
        .random = (uint64_t)now,
        .hooks = &hooks,
        .listener = listener,
        .sink = &parts->sink,
        .spawns = &parts->spawns,
        .perf = &parts->perf,
        .faults = &parts->faults,
        .poller = &parts->poller,
        .descriptors = &parts->descriptors,
        .targets = &parts->targets,
        .survey = &parts->survey,
        .limits = &parts->limits,
        .interpreters = &parts->interpreters,
    };
    parts->interpreters.kinds = interpreter_kinds;
    targets_init(&parts->targets);
    parts->perf.session = parts->faults.events.session = &parts->session;
    parts->poller = (struct poller){.round_slot = now, .stretch = 1};
    model->host.started = clock_read(CLOCK_REALTIME) / MILLISECOND;
    binaries_init(&parts->session.binaries, model);
    return &parts->session;
}

void lifecycle_close_session(struct session *session) {
    array_each (process, &session->processes)
        lifecycle_free_process(*process);
    faults_close(session->faults);
    perf_events_close(session->perf);
    survey_free(session->survey);
    limits_free(session->limits);
    interpreters_free(session->interpreters);
    inventory_free(session->descriptors);
    sink_free(session->sink);
    map_free(&session->poller->wait_tags);
    targets_free(session->targets);
    array_free(&session->processes);
    map_free(&session->by_pid);
    map_free(&session->host_names);
    binaries_free(&session->binaries);
    free(session);
}
