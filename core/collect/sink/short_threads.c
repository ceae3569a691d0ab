#include "core/collect/sink/short_threads.h"

#include "core/collect/sink/notices.h"
#include "core/collect/sink/sink.h"

enum { MAX_GROUPS = 4096 };

#define SAMPLE_TIMEOUT SECOND

/* Its start routine, or 0 for a first thread. Those that libc made tell of none, and are a kind. */
static uint64_t kind_of(const struct process *process, const struct thread *thread) {
    return thread->probes.routine ?: thread->files.tid != process->shown_pid;
}

struct short_group *short_threads_group(struct process *process, const struct thread *thread) {
    struct sink *sink = process->session->sink;
    uint64_t key = kind_of(process, thread) ^ (uint64_t)process->name << 44;
    if (sink->short_groups.count >= MAX_GROUPS && !map_get(&sink->short_group_positions, key)) {
        short_threads_flush(process->session, true);
        sink->short_groups.count = 0;
        map_clear(&sink->short_group_positions);
    }
    return map_item(&sink->short_group_positions, &sink->short_groups, key,
                    (struct short_group){0});
}

void short_threads_add(struct process *process, const struct thread *thread, int64_t rest) {
    struct short_group *group = short_threads_group(process, thread);
    struct short_totals *totals = &process->session->sink->short_totals;
    group->balance.amount += rest;
    group->title = titles_tag(process, TAGS_NONE);
    group->task = (struct task){kind_of(process, thread) ? process->shown_pid : 0, 0, process->name,
                                thread->name};
    if ((group->uses_perf_events = process->cpu_sampler == SAMPLER_PERF)) {
        totals->count++;
        totals->cpu_ns += thread->account->cpu_clock - thread->account->time.cpu_at_birth;
    }
}

void short_threads_flush(struct session *session, bool is_final) {
    array_each (group, &session->sink->short_groups) {
        struct cpu_balance *balance = &group->balance;
        if (balance->amount <= 0)
            continue;
        group->owed_since = group->owed_since ?: session->now;
        if (!balance->stack && !is_final && session->now - group->owed_since < SAMPLE_TIMEOUT)
            continue;
        struct sample sample = {.task = group->task,
                                .stack = balance->stack ?: sink_no_stack(session),
                                .track = TRACK_CPU,
                                .value = balance->amount,
                                .tags =
                                    tags_union(&session->model->tags, group->title, balance->tags)};
        sink_add_time(session, sample, STATE_RUNNING);
        if (!balance->stack && group->uses_perf_events)
            notice_short_threads(session, balance->amount);
        balance->amount = group->owed_since = 0;
    }
}

struct short_totals short_threads_take_totals(struct session *session) {
    struct short_totals totals = session->sink->short_totals;
    array_each (group, &session->sink->short_groups)
        totals.lacks_samples |=
            group->uses_perf_events && !group->balance.stack && group->balance.amount > 0;
    session->sink->short_totals = (struct short_totals){0};
    return totals;
}
