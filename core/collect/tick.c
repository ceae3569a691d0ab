#include "core/collect/tick.h"

#include "core/collect/descriptors/inventory.h"
#include "core/collect/interpreter/interpreter.h"
#include "core/collect/interpreter_threads.h"
#include "core/collect/lifecycle.h"
#include "core/collect/memory/survey.h"
#include "core/collect/offcpu/poller.h"
#include "core/collect/perf/records.h"
#include "core/collect/proc/limits.h"
#include "core/collect/proc/refresh.h"
#include "core/collect/ring/header.h"
#include "core/collect/ring/image.h"
#include "core/collect/ring/records.h"
#include "core/collect/ring/spawns.h"
#include "core/collect/sampler_choice.h"
#include "core/collect/sink/notices.h"
#include "core/collect/sink/rows.h"
#include "core/collect/sink/short_threads.h"
#include "core/collect/sink/thread_time.h"
#include "core/collect/turns/turns.h"

/* A ring that brings the first in a tick is in a storm; the second in one drain, filling fast. */
enum { STORM_BYTES = 128 * 1024, BUSY_RING_BYTES = 256 * 1024 };

/* A process's heap is kept for this long after it ends. So a wrapper that ends just after it, such
 * as a shell, does not leave an empty heap as the last state. */
#define HEAP_LINGER (100 * MILLISECOND)

size_t tick_living_processes(const struct session *session) {
    size_t count = 0;
    array_each (process, &session->processes)
        count += !(*process)->has_ended;
    return count;
}

/* A tick costs a microsecond for each thread. Among so many, sleepers are swept no more often. */
int64_t tick_interval_unwatched(const struct session *session) {
    enum { MANY_THREADS = 800 };
    size_t threads = session->thread_count;
    return TICK_INTERVAL * (threads >= 2 * MANY_THREADS ? 4 : threads >= MANY_THREADS ? 2 : 1);
}

bool tick_drain(struct session *session) {
    bool is_busy = false;
    perf_records_drain(session->perf, session->now);
    array_each (item, &session->processes) {
        struct process *process = *item;
        const struct probe_status *probes = &process->probes;
        is_busy |= ring_records_drain(process, false) > BUSY_RING_BYTES;
        interpreter_look(process);
        ring_header_write_chain_orders(process);
        interpreter_threads_review(process, false);
        if (process->wants_other_sampler)
            sampler_choice_review(process);
        /* An exit that waits for us, or a stop, is the end as far as we are concerned. */
        if (probes->is_exiting && !process->has_ended &&
            (probes->was_stopped || probes->header->exit_ack == EXIT_ACK_AWAITED)) {
            poller_catch_up(process);
            inventory_update(process);
            lifecycle_end_process(process);
        }
    }
    return is_busy;
}

static void add_row(struct process *process, struct thread *thread, bool shows_end) {
    const struct thread_account *account = thread->account;
    enum thread_state state = account->seen.state ?: STATE_RUNNING;
    if (!thread->has_ended) {
        refresh_thread(process, thread);
        state = observe_for_row(process, thread);
        if (process->session->now - account->ran_at > SECOND &&
            thread->files.tid != process->code.tid)
            proc_close(&thread->files, true);
        thread_time_settle(process, thread);
    }
    thread_time_close_turns(process, thread);
    rows_add_thread(process, thread, shows_end ? STATE_ENDED : state, thread->offcpu->blocked_by);
}

/* The time of the process's exit record where that is plausible, or else the thread's last poll. */
static int64_t end_time(const struct process *process, const struct thread *thread) {
    int64_t exited_at = process->probes.exited_at;
    bool is_told = process->has_ended && exited_at >= thread->account->time.born &&
                   exited_at <= process->ended_at;
    return is_told ? exited_at : thread->account->observed_at;
}

/* Returns false once the thread has had its last row, and has been freed. */
static bool close_thread(struct process *process, struct thread *thread, bool keeps_last_state) {
    /* A dying process's threads leave /proc before its pidfd says that it has ended. With probes, a
     * thread that is gone therefore ends one tick later. */
    bool leaves =
        !process->has_ended && thread->is_gone && (thread->was_gone || !process->has_probes);
    bool shows_end = thread->has_ended || leaves || (process->has_ended && !keeps_last_state);
    thread->was_gone = thread->is_gone;
    if (leaves || process->has_ended)
        lifecycle_end_thread(process, thread, end_time(process, thread));
    add_row(process, thread, shows_end);
    if (shows_end)
        lifecycle_free_thread(process, thread);
    return !shows_end;
}

/* Returns false once nothing is left of the process, and it has been freed. */
static bool close_process(struct process *process, int64_t elapsed, uint32_t storm_count,
                          bool is_final) {
    bool keeps_last_state = is_final && !process->is_retired;
    bool is_shown = !process->has_ended || keeps_last_state;
    ring_header_tick(process, storm_count);
    ring_image_count_losses(process);
    if (!process->is_retired) {
        turns_add_counts(process);
        poller_drop_ended(process);
        titles_tick(process);
        map_clear(&process->just_ended);
        array_keep(thread, &process->threads, close_thread(process, *thread, keeps_last_state));
        ring_image_add_readings(process, elapsed, is_shown);
        inventory_update(process);
        if (is_shown) {
            inventory_add_readings(process);
            refresh_add_readings(process);
            faults_tick_process(process, task_status_private_memory(&process->proc->status));
        }
        rows_add_process(process);
        if (poller_is_up_to_date(process) || (process->has_probes && process->has_ended))
            rows_credit_unseen(process);
    }
    if (is_shown)
        return true;
    process->is_retired = true;
    if (process->session->now - process->ended_at < HEAP_LINGER &&
        (ring_image_holds_anything(process) || inventory_knows_any_stack(process)))
        return true;
    lifecycle_free_process(process);
    return false;
}

/* Returns how many processes are in a storm. */
static uint32_t catch_up(struct session *session) {
    uint32_t storm_count = 0;
    array_each (item, &session->processes) {
        struct process *process = *item;
        ring_records_drain(process, false);
        if (!process->has_ended)
            refresh_process(process, poller_catch_up(process));
        interpreter_threads_review(process, true);
        turns_note_running(process);
        /* A thread that has just been found gone may have written its end record meanwhile. */
        ring_records_drain(process, false);
        if (process->pidfd < 0 || !thread_any_live(process))
            lifecycle_end_if_dead(process);
        if (process->has_ended)
            turns_note_running(process);
        storm_count += process->ring->bytes_read > STORM_BYTES;
    }
    return storm_count;
}

struct slice *tick_cut(struct session *session, int64_t own_cpu) {
    struct range range = {history_end(&session->model->history)};
    range.to = MAX(session_model_time(session, session->now), range.from + 1);
    int64_t elapsed = (range.to - range.from) * MILLISECOND;
    session->ticks_in_batch = MAX((elapsed + TICK_INTERVAL / 2) / TICK_INTERVAL, 1);
    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID) - inventory_spent_in_tick(session);
    uint32_t storm_count = catch_up(session);
    bool is_final = tick_living_processes(session) == 0;
    /* The survey has a budget of its own, so the polls do not pay for it. */
    began += survey_tick(session, is_final);
    limits_add_readings(session);
    array_keep(each, &session->processes, close_process(*each, elapsed, storm_count, is_final));
    began += inventory_spent_in_tick(session);
    poller_pace(session, elapsed, clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    short_threads_flush(session, is_final);
    spawns_count_missing(session, false);
    faults_tick(session);
    if (is_final)
        notice_stackless_rest(session);
    sink_add_reading(session, 0, SERIES_COST, own_cpu);
    return sink_close_batch(session, range);
}
