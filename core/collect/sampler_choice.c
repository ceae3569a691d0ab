#include "core/collect/sampler_choice.h"

#include "core/collect/kernel/descriptor_budget.h"
#include "core/collect/perf/events.h"
#include "core/collect/ring/header.h"
#include "core/collect/sink/notices.h"
#include "core/collect/sink/short_threads.h"

#include <errno.h>

enum {
    /* A perf event costs a hardware timer's start and stop at each context switch. The gap between
       these two limits keeps a thread from going to and fro. */
    FEW_SWITCHES_PER_TICK = 300,
    MANY_SWITCHES_PER_TICK = 600,
    /* Half of what an event copies, to leave room for a deeper call than any seen so far. */
    SHALLOW_STACK_DIVISOR = 4,
    /* Even the timer's stacks are cut now and then, as in a signal handler. */
    TOLERATED_CUTS = 2,
    SAMPLES_PER_TOLERATED_CUT = 200,
    SAMPLES_PER_SHORT_THREAD = 3,
};

/* At this period samples cost a thread about 1%. */
#define SHORTEST_PERIOD (600 * MICROSECOND)
#define NOTABLE_SHORT_CPU (TICK_INTERVAL / 100)

static void watch_with_descendants(struct perf_events *events, struct process *process) {
    if (!perf_events_open(events)) {
        notice_perf_refusal(process->session, events->refusal, "use --sampler timer");
        return;
    }
    sink_note_sampler(process->session, SAMPLER_PERF);
    interpreter_look(process);
    /* The kernel reports an inheritance before the new thread runs, and so before it joins. */
    for (size_t i = 0; i < process->threads.count; i++) {
        struct thread *thread = process->threads.items[i];
        pid_t tid = thread_call_tid(process, thread);
        if (!thread_is_live(thread) || thread->perf_stage == PERF_ON)
            continue;
        /* One that began after the records that we have read gets another tick. */
        if (thread->account->time.born >
                MAX(process->session->now - MILLISECOND, process->image_since) &&
            tid != process->pid)
            continue;
        thread->perf_stage = PERF_ON;
        if (!map_get(&events->inheritors, (uint32_t)tid) &&
            !perf_events_watch(events, tid, PERF_DESCENDANTS, interpreter_of(process)) &&
            errno != ESRCH)
            notice_perf_refusal(process->session, errno, "use --sampler timer");
    }
}

static bool has_working_timer(const struct process *process, const struct thread *thread) {
    return thread->probes.is_announced && process_has_live_ring(process);
}

/* With a timer that skews the profile or gives nothing, any perf events are better. */
static bool needs_perf_events(const struct process *process, const struct thread *thread) {
    return thread->account->is_in_lockstep ||
           (process->probes.header && !has_working_timer(process, thread)) ||
           ((process->probes.failures & FAILURES_OF_TIMERS) && thread_is_overdue(process, thread));
}

/* Only the timer's samples have the interpreted frames of the very same moment. */
static bool may_lose_nothing(struct perf_events *events, const struct process *process,
                             const struct thread *thread) {
    return !interpreter_of(process) && !thread->choice->is_barred &&
           thread->account->recent.switches < FEW_SWITCHES_PER_TICK &&
           perf_events_reach_kernel(events);
}

static void hand_over(struct perf_events *events, struct process *process, struct thread *thread) {
    bool is_needed = needs_perf_events(process, thread);
    if (thread->account->cpu_clock - thread->account->time.cpu_at_birth < THREAD_YOUTH ||
        !thread->account->recent.cpu_ns || thread->choice->is_refused ||
        !(is_needed || may_lose_nothing(events, process, thread)) ||
        events->counters.count >= descriptor_budget()->sampler_events || !perf_events_open(events))
        return;
    if (!ring_header_can_pause_timer(process, thread) ||
        (!is_needed && thread->choice->deepest_stack > events->stack_bytes / SHALLOW_STACK_DIVISOR))
        return;
    thread->choice->is_refused = !perf_events_watch(events, thread_call_tid(process, thread),
                                                    PERF_THREAD, interpreter_of(process));
    if (thread->choice->is_refused)
        return;
    thread->perf_stage = PERF_ON;
    thread->choice->is_needed = is_needed;
    ring_header_pause_timer(process, thread);
}

/* The events go on until the timer's first sample shows that it has taken over. */
static void hand_back(struct process *process, struct thread *thread) {
    if (process->cpu_sampler != SAMPLER_AUTO || thread->perf_stage != PERF_ON ||
        thread->choice->is_needed || !has_working_timer(process, thread))
        return;
    thread->perf_stage = PERF_LEAVING;
    ring_header_resume_timer(process, thread);
}

void sampler_choice_review(struct process *process) {
    struct perf_events *events = process->session->perf;
    process->wants_other_sampler = false;
    if (!process->has_probes || process->has_ended || process->cpu_sampler == SAMPLER_TIMER)
        return;
    if (process->cpu_sampler == SAMPLER_PERF) {
        watch_with_descendants(events, process);
        return;
    }
    bool samples_cpu = process->probes.enabled & PROBE_CPU;
    array_each (item, &process->threads) {
        struct thread *thread = *item;
        if (thread->perf_stage == PERF_LEFT || (thread->perf_stage != PERF_OFF && !samples_cpu)) {
            perf_events_unwatch(events, thread_call_tid(process, thread));
            ring_header_resume_timer(process, thread);
            thread->perf_stage = PERF_OFF;
        } else if (thread->account->recent.switches > MANY_SWITCHES_PER_TICK ||
                   interpreter_of(process)) {
            hand_back(process, thread);
        }
        if (thread->perf_stage == PERF_OFF && samples_cpu && thread_is_live(thread))
            hand_over(events, process, thread);
    }
}

/* An inherited event first fires after a whole period, so it misses any shorter thread. */
static int64_t period_for_new_threads(const struct session *session, struct short_totals ended) {
    int64_t count = ended.count, cpu = ended.cpu_ns;
    /* The mean would hide the shortest kind of thread among longer ones. */
    int64_t mean = count && !ended.lacks_samples ? cpu / count : 0;
    int64_t period = MAX(mean / SAMPLES_PER_SHORT_THREAD, SHORTEST_PERIOD);
    return cpu > NOTABLE_SHORT_CPU && period < session_period_ns(session) / 2 ? period : 0;
}

void sampler_choice_review_all(struct session *session) {
    for (size_t i = 0; i < session->processes.count; i++)
        sampler_choice_review(session->processes.items[i]);
    int64_t period = period_for_new_threads(session, short_threads_take_totals(session));
    perf_events_watch_new_threads(session->perf, period);
}

static void bar(struct process *process, struct thread *thread) {
    thread->choice->is_barred |= thread->perf_stage == PERF_ON;
    hand_back(process, thread);
}

void sampler_choice_note_perf_sample(struct process *process, struct thread *thread, bool is_whole,
                                     bool is_too_deep) {
    thread->choice->samples++;
    thread->choice->cuts += !is_whole;
    if (is_too_deep ||
        thread->choice->cuts > TOLERATED_CUTS + thread->choice->samples / SAMPLES_PER_TOLERATED_CUT)
        bar(process, thread);
}

void sampler_choice_note_loss(struct process *process) {
    array_each (thread, &process->threads)
        bar(process, *thread);
}

void sampler_choice_note_timer_sample(struct process *process, struct thread *thread,
                                      size_t stack_bytes, bool found_lockstep) {
    if (thread->perf_stage == PERF_LEAVING)
        thread->perf_stage = PERF_LEFT;
    thread->choice->deepest_stack = MAX(thread->choice->deepest_stack, stack_bytes);
    process->wants_other_sampler |= found_lockstep;
}

void sampler_choice_note_exec(const struct process *process, struct thread *thread) {
    if (process->cpu_sampler != SAMPLER_AUTO)
        return;
    thread->perf_stage = thread->perf_stage == PERF_OFF ? PERF_OFF : PERF_LEFT;
    *thread->choice = (struct sampler_evidence){0};
}
