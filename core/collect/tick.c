#include "core/collect/tick.h"

#include "core/collect/code_updates.h"
#include "core/collect/events.h"
#include "core/collect/gaps.h"
#include "core/collect/looks.h"
#include "core/collect/observation.h"
#include "core/collect/ring_header.h"
#include "core/collect/spawns.h"

/* A process whose ring brings more than this in a tick is in a storm. */
enum { STORM_BYTES = 128 * 1024 };

/* What a process held outlasts it by this, so that a wrapper which ends just after it, such as a
 * shell, does not leave an empty heap as the last state. */
#define AFTERLIFE (100 * MILLISECOND)

struct census {
    int64_t all, running, runnable, disk, cpu, stalled;
};

size_t tick_living_processes(const struct sampler *sampler) {
    size_t count = 0;
    array_each (process, &sampler->processes)
        count += !(*process)->has_ended;
    return count;
}

/* /proc calls both running and runnable "R". */
static enum thread_state running_or_runnable(struct thread *thread) {
    if (thread->schedule.delay_ns - thread->reported.delay_ns < TICK_INTERVAL / 20 &&
        thread->cpu_clock > thread->reported.cpu_clock)
        return STATE_RUNNING;
    return observe_is_off_cpu(thread) ? STATE_RUNNABLE : STATE_RUNNING;
}

static void refresh_thread(struct process *process, struct thread *thread, struct thread_row *row) {
    struct task_stat stat;
    bool has_run = thread->cpu_clock != thread->reported.cpu_clock;
    bool is_young = process->sampler->now - thread->account.born < 2 * TICK_INTERVAL;
    if ((has_run || is_young || process->is_refreshing) &&
        thread_read_stat(process, thread, &stat) && (stat.state == 'T' || stat.state == 't'))
        row->state = thread->state = thread->last_wait = STATE_STOPPED;
    if (thread_state_wants_cpu(row->state))
        row->state = running_or_runnable(thread);
    if (process->sampler->now - thread->ran_at > SECOND && thread->files.tid != process->code.tid)
        proc_close(&thread->files, true);
    const struct thread *owner =
        row->state == STATE_LOCK ? observe_lock_owner(process, thread) : NULL;
    thread->blocked_by = owner ? owner->files.tid : 0;
}

static void add_row(struct process *process, struct thread *thread, bool shows_end,
                    struct census *census) {
    struct sampler *sampler = process->sampler;
    struct thread_row row = {.state = thread->state ?: STATE_RUNNING,
                             .created_by = thread->created_by,
                             .born = thread->is_new && !thread->was_listed};
    if (!thread->has_ended) {
        refresh_thread(process, thread, &row);
        thread_settle(process, thread);
    }
    row.task = thread_task(process, thread);
    row.last_wait = thread->last_wait;
    row.stack = thread_state_wants_cpu(row.state)
                    ? thread->account.last_cpu_stack ?: sampler_no_stack(sampler)
                    : thread->stack;
    row.since = sampler_model_time(sampler, thread->since);
    if (shows_end) {
        row.state = STATE_ENDED;
        row.since = sampler_model_time(sampler, sampler->now);
    } else if (row.state == STATE_LOCK) {
        row.blocked_by = thread->blocked_by;
        row.lock =
            names_find(&sampler->model->names,
                       model_leaf_name(sampler->model, process_lock_stack(process, thread->lock)));
    }
    row.cpu_ns = thread->cpu_clock - thread->reported.cpu_clock;
    row.runnable_ns = MAX(thread->schedule.delay_ns - thread->reported.delay_ns, 0);
    row.switches = MAX(thread->schedule.slices - thread->reported.slices, 0);
    row.faults = MAX(thread->faults - thread->reported.faults, 0);
    thread->reported = (__typeof__(thread->reported)){thread->cpu_clock, thread->schedule.delay_ns,
                                                      thread->schedule.slices, thread->faults};

    thread->recent = (__typeof__(thread->recent)){row.cpu_ns, row.runnable_ns, row.switches};
    thread->was_listed = true;
    array_push(&sampler->batch.threads, row);

    census->all += !shows_end;
    census->running += row.state == STATE_RUNNING;
    census->runnable += row.state == STATE_RUNNABLE;
    census->disk += row.state == STATE_DISK;
    census->cpu += row.cpu_ns;
    census->stalled += row.runnable_ns;
}

static void forget_thread(struct process *process, struct thread *thread) {
    if (map_get_pointer(&process->by_tid, (uint32_t)thread->files.tid) == thread)
        map_remove(&process->by_tid, (uint32_t)thread->files.tid);
    if (map_get_pointer(&process->by_own_tid, (uint32_t)thread->own_tid) == thread)
        map_remove(&process->by_own_tid, (uint32_t)thread->own_tid);
    map_set(&process->just_ended, (uint32_t)thread->files.tid, 1);
    process->sampler->thread_count--;
    thread_free(thread);
}

/* Between its exit event and its death a process is not looked at, so its end is when it said. */
static int64_t end_time(const struct process *process, const struct thread *thread) {
    bool is_told = process->has_ended && process->exited_at >= thread->account.born &&
                   process->exited_at <= process->ended_at;
    return is_told ? process->exited_at : thread->looked_at;
}

static struct census add_rows(struct process *process, bool keeps_last_state) {
    struct census census = {0};
    size_t kept = 0;
    array_each (thread, &process->lively)
        if (!(*thread)->has_ended && !(*thread)->is_gone && !process->has_ended)
            process->lively.items[kept++] = *thread;
    process->lively.count = kept;
    map_clear(&process->just_ended);
    kept = 0;
    array_each (item, &process->threads) {
        struct thread *thread = *item;
        /* Threads go a moment before their process is seen to, so one that is gone gets a tick's
         * grace. */
        bool leaves =
            !process->has_ended && thread->is_gone && (thread->was_gone || !process->has_probes);
        bool shows_end = thread->has_ended || leaves || (process->has_ended && !keeps_last_state);
        thread->was_gone = thread->is_gone;
        if (leaves || process->has_ended)
            thread_end(process, thread, end_time(process, thread));
        add_row(process, thread, shows_end, &census);
        if (shows_end)
            forget_thread(process, thread);
        else
            process->threads.items[kept++] = thread;
    }
    process->threads.count = kept;
    return census;
}

static struct thread *any_living_thread(const struct process *process) {
    array_each (thread, &process->threads)
        if (!(*thread)->has_ended && !(*thread)->is_gone)
            return *thread;
    return NULL;
}

static void refresh_process(struct process *process) {
    struct thread *thread = any_living_thread(process);
    struct task_status status;
    if (thread) {
        code_map_use_thread(&process->code, thread->files.tid,
                            process->pid == process->proc_pid ? thread->files.tid : process->pid);
        if (proc_read_status(&thread->files, &status) && status.rss)
            process->status = status;
        code_updates_check_image(process);
    }
    int64_t known = 0;
    array_each (each, &process->threads)
        known += !(*each)->has_ended;
    /* With probes, a thread that /proc has and we have not is most often about to announce itself.
     */
    bool suspects = process->status.threads > known || !known || process->is_refreshing;
    bool scans = process->has_probes ? suspects && (process->suspects_more_threads || !known)
                                     : suspects || !process->has_perf_events;
    if (scans)
        process_scan_threads(process, false);
    process->suspects_more_threads = suspects && !scans;
}

static bool has_lost_probes(const struct process *process) {
    return process->has_probes &&
           ((!process->ring.header && !process->has_ended) || (process->troubles & TROUBLES_FINAL));
}

static void add_readings(struct process *process, const struct census *census, int64_t elapsed,
                         bool has_levels) {
    const struct process_counts *counts = &process->counts;
    /* The process's own clock also has the threads that we never met. */
    process->cpu_of_rows += census->cpu;
    int64_t cpu = MAX(process->cpu_clock - process->cpu_at_start, process->cpu_of_rows);
    const int64_t flows[SERIES_BUILTIN_COUNT] = {
        [SERIES_CPU] = MAX(cpu - process->cpu_reported, 0),
        [SERIES_ALLOCATED] = counts->allocated,
        [SERIES_STALLED_CPU] = census->stalled,
        [SERIES_STALLED_DISK] = counts->stalled_disk,
        [SERIES_SAMPLES] = counts->samples,
        [SERIES_LOST] = counts->lost,
        [SERIES_CUT] = counts->cut,
    };
    const int64_t levels[SERIES_BUILTIN_COUNT] = {
        [SERIES_RSS] = process->status.rss,
        [SERIES_RSS_ANONYMOUS] = process->status.rss_anonymous,
        [SERIES_RSS_FILE] = process->status.rss_file,
        [SERIES_HEAP] = process->heap.total,
        [SERIES_MAPPED] = process->regions.total,
        [SERIES_THREADS] = census->all,
        [SERIES_THREADS_RUNNING] = census->running,
        [SERIES_THREADS_RUNNABLE] = census->runnable,
        [SERIES_THREADS_DISK] = census->disk,
        [SERIES_UNPROBED] = has_lost_probes(process),
        [SERIES_OWN_ALLOCATOR] = (process->troubles & TROUBLE_OWN_ALLOCATOR) != 0,
    };
    for (enum builtin_series series = 0; series < SERIES_BUILTIN_COUNT; series++)
        sampler_read(process->sampler, process->shown_pid, (series_id)series,
                     flows[series]
                         ?: has_levels ? levels[series]
                                       : 0);
    ring_header_read_meters(process, elapsed, has_levels);
    process->cpu_reported = MAX(process->cpu_reported, cpu);
    process->counts = (struct process_counts){0};
}

/* A thread can come and go unseen; the process's clock still has its CPU time. With probes, one
 * that is missing now is most often about to announce itself, so only what lasts for a tick counts.
 */
static void credit_unseen_threads(struct process *process) {
    bool is_complete = process->swept_at == process->sampler->now ||
                       process->cpu_unexplained == process->cpu_clock - process->cpu_of_threads;
    int64_t unseen = process->cpu_reported - process->cpu_of_rows, before = process->cpu_unseen;
    if (!is_complete && !(process->has_probes && process->has_ended))
        return;
    if (process->has_probes) {
        process->cpu_unseen = unseen -= process->cpu_before_rows;
        unseen = process->has_ended ? unseen : MIN(unseen, before);
    }
    if (unseen < 2 * sampler_period_ns(process->sampler))
        return;
    process->cpu_of_rows += unseen;
    process->cpu_unseen -= unseen;
    gaps_explain_unseen(process, unseen);
    if (process->probes & PROBE_CPU)
        sampler_credit(process->sampler,
                       (struct sample){thread_task(process, NULL),
                                       sampler_no_stack(process->sampler), TRACK_CPU, 0, unseen});
}

/* Returns false once nothing is left of the process. */
static bool close_process(struct process *process, int64_t elapsed, uint32_t crowd, bool is_final) {
    bool keeps_last_state = is_final && !process->is_retired;
    ring_header_tend(process, crowd);
    events_count_losses(process);
    if (!process->is_retired) {
        struct census census = add_rows(process, keeps_last_state);
        add_readings(process, &census, elapsed, !process->has_ended || keeps_last_state);
        credit_unseen_threads(process);
    }
    if (!process->has_ended || keeps_last_state)
        return true;
    process->is_retired = true;
    return process->sampler->now - process->ended_at < AFTERLIFE && process_holds_anything(process);
}

static void apply_new_names(struct sampler *sampler) {
    array_each (sample, &sampler->batch.samples) {
        uint64_t names = map_get(&sampler->new_names,
                                 map_pair((uint32_t)sample->task.pid, (uint32_t)sample->task.tid));
        if (names && names == map_pair(sample->task.thread, (name_id)names) &&
            !track_is_state(sample->track))
            sample->task.thread = (name_id)names;
    }
    map_clear(&sampler->new_names);
}

static uint32_t catch_up(struct sampler *sampler) {
    uint32_t crowd = 0;
    array_each (item, &sampler->processes) {
        struct process *process = *item;
        events_drain(process, false);
        if (!process->has_ended && (looks_catch_up(process) || process->suspects_more_threads))
            refresh_process(process);
        /* Threads that have just been found gone may have left a last word. */
        events_drain(process, false);
        if (!process->has_ended && (process->pidfd < 0 || !any_living_thread(process)) &&
            !process_is_alive(process))
            process_end(process);
        crowd += process->counts.ring_bytes > STORM_BYTES;
    }
    return crowd;
}

struct slice *tick_cut(struct sampler *sampler, int64_t own_cpu) {
    struct batch *batch = &sampler->batch;
    batch->from = history_end(&sampler->model->history);
    batch->to = MAX(sampler_model_time(sampler, sampler->now), batch->from + 1);
    int64_t elapsed = (batch->to - batch->from) * MILLISECOND,
            began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    uint32_t crowd = catch_up(sampler);
    bool is_final = tick_living_processes(sampler) == 0;
    size_t kept = 0;
    array_each (process, &sampler->processes) {
        if (close_process(*process, elapsed, crowd, is_final))
            sampler->processes.items[kept++] = *process;
        else
            process_free(*process);
    }
    sampler->processes.count = kept;
    sampler->look_cost += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    looks_pace(sampler, elapsed);
    sampler_flush_pools(sampler, is_final);
    spawns_count_missing(sampler, false);
    if (is_final)
        gaps_explain_rest(sampler);
    sampler_publish_choice(sampler);
    sampler_read(sampler, 0, SERIES_COST, own_cpu);
    apply_new_names(sampler);
    batch_fold_short_lived(batch);
    struct slice *slice = model_append(sampler->model, batch);
    batch_clear(batch);
    sampler->tidy_samples = 0;
    return slice;
}
