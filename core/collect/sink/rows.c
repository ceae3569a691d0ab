#include "core/collect/sink/rows.h"

#include "core/collect/sink/notices.h"
#include "core/collect/sink/sink.h"

void rows_add_thread(struct process *process, struct thread *thread, enum thread_state state,
                     pid_t blocked_by) {
    struct session *session = process->session;
    struct thread_account *account = thread->account;
    bool wants_cpu = !account->seen.state || thread_state_wants_cpu(account->seen.state);
    tags_id tags = tags_union(&session->model->tags, account->seen.title, account->seen.tags);
    tags = tags_union(&session->model->tags, account->seen.context.tags, tags);
    int64_t ticks = session->ticks_in_batch;
    struct thread_row row = {
        .task = thread_task(process, thread),
        .state = state,
        .last_wait = account->last_wait,
        .stack = wants_cpu ? account->time.last_cpu_stack ?: sink_no_stack(session)
                           : account->seen.stack,
        .created_by = thread->probes.created_by,
        .since = session_model_time(session, state == STATE_ENDED ? session->now : account->since),
        .tags = sink_tag_state(session,
                               state == STATE_ENDED ? sink_untag_wait(session, tags) : tags, state),
        .began_earlier = account->began_earlier && state != STATE_ENDED,
        .born = account->is_new && !account->has_had_row,
        .cpu_ns = account->cpu_clock - account->reported.cpu_clock,
        .runnable_ns = MAX(account->schedule.delay_ns - account->reported.delay_ns, 0),
        .switches = MAX(account->schedule.slices - account->reported.slices, 0),
        .faults = MAX(account->faults - account->reported.faults, 0),
    };
    if (state == STATE_LOCK) {
        row.lock = account->seen.lock_name;
        row.blocked_by = blocked_by;
    }
    array_push(&session->sink->batch.threads, row);
    account->reported = (__typeof__(account->reported)){
        account->cpu_clock, account->schedule.delay_ns, account->schedule.slices, account->faults};
    account->recent = (__typeof__(account->recent)){row.cpu_ns / ticks, row.runnable_ns / ticks,
                                                    row.switches / ticks};
    account->has_had_row = true;

    process->account->cpu_of_rows += row.cpu_ns;
    sink_count(process, SERIES_THREADS, state != STATE_ENDED);
    sink_count(process, SERIES_THREADS_RUNNING, state == STATE_RUNNING);
    sink_count(process, SERIES_THREADS_RUNNABLE, state == STATE_RUNNABLE);
    sink_count(process, SERIES_THREADS_DISK, state == STATE_DISK);
    sink_count(process, SERIES_STALLED_CPU, row.runnable_ns);
}

void rows_add_process(struct process *process) {
    struct process_account *account = process->account;
    /* The process's own clock also has the threads that we never met. */
    int64_t cpu = MAX(account->cpu_clock - account->cpu_at_start, account->cpu_of_rows);
    account->counts[SERIES_CPU] = MAX(cpu - account->cpu_reported, 0);
    account->cpu_reported += account->counts[SERIES_CPU];
    for (enum builtin_series series = 0; series < SERIES_BUILTIN_COUNT; series++)
        sink_add_reading(process->session, process->shown_pid, (series_id)series,
                         account->counts[series]);
    memset(account->counts, 0, sizeof account->counts);
}

void rows_credit_unseen(struct process *process) {
    struct process_account *account = process->account;
    int64_t unseen = account->cpu_reported - account->cpu_of_rows, before = account->cpu_unseen;
    /* With probes, a missing thread is usually about to announce itself. So only time that was
     * already missing at the last tick counts. */
    if (process->has_probes) {
        account->cpu_unseen = unseen -= account->cpu_before_rows;
        unseen = process->has_ended ? unseen : MIN(unseen, before);
    }
    if (unseen < 2 * session_period_ns(process->session))
        return;
    account->cpu_of_rows += unseen;
    account->cpu_unseen -= unseen;
    notice_unseen(process, unseen);
    struct sample sample = {.task = thread_task(process, NULL),
                            .stack = sink_no_stack(process->session),
                            .track = TRACK_CPU,
                            .tags = titles_tag(process, TAGS_NONE),
                            .value = unseen};
    if (process->probes.enabled & PROBE_CPU)
        sink_add_time(process->session, sample, STATE_RUNNING);
}
