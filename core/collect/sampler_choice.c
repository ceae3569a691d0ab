#include "core/collect/sampler_choice.h"

#include "core/collect/gaps.h"
#include "core/collect/observation.h"

#include <errno.h>

enum {
    /* An event starts and stops a timer of the processor's at each switch. The gap between these
     * two keeps a thread from going to and fro. */
    FEW_SWITCHES_PER_TICK = 300,
    MANY_SWITCHES_PER_TICK = 600,
    /* Half of what an event copies, to leave room for a deeper call than any seen so far. */
    SHALLOW_STACK_DIVISOR = 4,
    /* Even the timer's stacks are cut now and then, as in a signal handler. */
    TOLERATED_CUTS = 2,
    SAMPLES_PER_TOLERATED_CUT = 200,
    MAX_COUNTERS = 2048,
    SAMPLES_PER_SHORT_THREAD = 3,
};

/* At this period samples cost a thread about 1%. */
#define SHORTEST_PERIOD (600 * MICROSECOND)
#define NOTABLE_SHORT_CPU (TICK_INTERVAL / 100)

static void watch_with_descendants(struct perf_events *events, struct process *process) {
    if (!perf_events_open(events)) {
        gaps_explain_perf_refusal(process->sampler->model, events->refusal, "use --sampler timer");
        return;
    }
    process->sampler->uses_perf_events = true;
    /* The kernel reports an inheritance before the new thread runs, and so before it joins. */
    for (size_t i = 0; i < process->threads.count; i++) {
        struct thread *thread = process->threads.items[i];
        pid_t tid = observe_call_tid(process, thread);
        if (thread->has_ended || thread->is_gone || thread->perf.stage == PERF_ON)
            continue;
        /* One that began after the records that we have read gets another tick. */
        if (thread->account.born > MAX(process->sampler->now - MILLISECOND, process->image_since) &&
            tid != process->pid)
            continue;
        thread->perf.stage = PERF_ON;
        if (!map_get(&events->inheritors, (uint32_t)tid) &&
            !perf_events_watch(events, tid, PERF_DESCENDANTS) && errno != ESRCH)
            gaps_explain_perf_refusal(process->sampler->model, errno, "use --sampler timer");
    }
}

static bool has_working_timer(const struct process *process, const struct thread *thread) {
    return thread->is_announced && process_has_live_ring(process);
}

/* With a timer that skews the profile or gives nothing, any perf events are better. */
static bool needs_perf_events(const struct process *process, const struct thread *thread) {
    return thread->is_in_lockstep ||
           (process->ring.header && !has_working_timer(process, thread)) ||
           ((process->troubles & TROUBLES_OF_TIMERS) && thread_is_overdue(process, thread));
}

static bool may_lose_nothing(struct perf_events *events, const struct thread *thread) {
    return !thread->perf.is_barred && thread->recent.switches < FEW_SWITCHES_PER_TICK &&
           perf_events_reach_kernel(events);
}

static void hand_over(struct perf_events *events, struct process *process, struct thread *thread) {
    bool is_needed = needs_perf_events(process, thread);
    if (thread->cpu_clock - thread->account.cpu_at_birth < THREAD_YOUTH || !thread->recent.cpu_ns ||
        thread->perf.is_refused || !(is_needed || may_lose_nothing(events, thread)) ||
        events->counters.count >= MAX_COUNTERS || !perf_events_open(events))
        return;
    _Atomic int32_t *standby =
        process->ring.header ? ring_perf_thread(process->ring.header, thread->own_tid) : NULL;
    if ((standby && *standby) ||
        (!is_needed && thread->perf.deepest_stack > events->stack_bytes / SHALLOW_STACK_DIVISOR))
        return;
    thread->perf.is_refused =
        !perf_events_watch(events, observe_call_tid(process, thread), PERF_THREAD);
    if (thread->perf.is_refused)
        return;
    thread->perf.stage = PERF_ON;
    thread->perf.is_needed = is_needed;
    if (standby)
        *standby = thread->own_tid;
}

/* The events go on until the timer's first sample shows that it has taken over. */
static void hand_back(struct process *process, struct thread *thread) {
    if (process->cpu_sampler != SAMPLER_AUTO || thread->perf.stage != PERF_ON ||
        thread->perf.is_needed || !has_working_timer(process, thread))
        return;
    thread->perf.stage = PERF_LEAVING;
    thread_wake_timer(process, thread);
}

void sampler_choice_review(struct perf_events *events, struct process *process) {
    process->wants_other_sampler = false;
    if (!process->has_probes || process->has_ended || process->cpu_sampler == SAMPLER_TIMER)
        return;
    if (process->cpu_sampler == SAMPLER_PERF) {
        watch_with_descendants(events, process);
        return;
    }
    bool samples_cpu = process->probes & PROBE_CPU;
    array_each (item, &process->threads) {
        struct thread *thread = *item;
        if (thread->perf.stage == PERF_LEFT || (thread->perf.stage != PERF_OFF && !samples_cpu)) {
            perf_events_unwatch(events, observe_call_tid(process, thread));
            thread_wake_timer(process, thread);
            thread->perf.stage = PERF_OFF;
        } else if (thread->recent.switches > MANY_SWITCHES_PER_TICK) {
            hand_back(process, thread);
        }
        if (thread->perf.stage == PERF_OFF && samples_cpu && !thread->has_ended && !thread->is_gone)
            hand_over(events, process, thread);
    }
}

/* An inherited event begins with a whole period, which a shorter thread never sees out. */
static int64_t period_for_newborns(const struct sampler *sampler) {
    int64_t count = sampler->short_threads.count, cpu = sampler->short_threads.cpu_ns;
    int64_t period = count ? MAX(cpu / count / SAMPLES_PER_SHORT_THREAD, SHORTEST_PERIOD) : 0;
    return cpu > NOTABLE_SHORT_CPU && period < sampler_period_ns(sampler) / 2 ? period : 0;
}

void sampler_choice_review_all(struct perf_events *events) {
    struct sampler *sampler = events->sampler;
    for (size_t i = 0; i < sampler->processes.count; i++)
        sampler_choice_review(events, sampler->processes.items[i]);
    perf_events_watch_newborns(events, period_for_newborns(sampler));
    sampler->short_threads.count = sampler->short_threads.cpu_ns = 0;
}

static void bar(struct process *process, struct thread *thread) {
    thread->perf.is_barred |= thread->perf.stage == PERF_ON;
    hand_back(process, thread);
}

void sampler_choice_note_sample(struct process *process, struct thread *thread, bool is_whole,
                                bool is_too_deep) {
    thread->perf.samples++;
    thread->perf.cuts += !is_whole;
    if (is_too_deep ||
        thread->perf.cuts > TOLERATED_CUTS + thread->perf.samples / SAMPLES_PER_TOLERATED_CUT)
        bar(process, thread);
}

void sampler_choice_note_loss(struct process *process) {
    array_each (thread, &process->threads)
        bar(process, *thread);
}
