#include "core/collect/offcpu/poller.h"

#include "core/collect/sink/lockstep_watch.h"
#include "core/collect/sink/sink.h"
#include "core/collect/sink/thread_time.h"
#include "core/collect/turns/turns.h"

/* A thread is left alone for this fraction of the time that it has stayed the same, which bounds
 * the error in the length of any wait. */
enum { STILLNESS_DIVISOR = 32, MAX_STRETCH = 100 };

/* Polling a running thread tells little, and where no core is spare it delays the host. So a thread
 * is polled at the sampling rate times four times its parked share, within the limits below. That
 * keeps the error of its waits, as a part of all its time, no larger than any other thread's. The
 * share is a slow average: a rate that followed the last poll would favour long waits. */
enum { RATE_PER_PARKED_SHARE = 4, MOST_THINNING = 8, POLLS_REMEMBERED = 32 };

/* The same goes for an event loop that is nearly always idle, if the probes report its long turns.
 * Each poll of it is a wake-up, and those are most of the collector's cost. */
enum { MOST_THINNING_WHEN_IDLE = 2 };

/* Reading one sleeper costs about 3 us, so this spends half a percent of a core on them. */
#define SWEEP_PAUSE_PER_THREAD (600 * MICROSECOND)
#define SWEEP_PAUSE_MAX (2 * SECOND)

/* Where one long sleeper has woken, others are likely to. */
#define ALERT_AFTER_WAKING (3 * SECOND)

/* A poll that seems to take longer was interrupted, or had to open a binary. */
#define MAX_COST_OF_A_POLL (40 * MICROSECOND)

/* In a tick. On a busy machine even a nearly idle thread waits for a CPU longer than it runs, and
 * placing so little time is not worth the full rate. */
#define NOTABLE_WAIT_FOR_CPU (TICK_INTERVAL / 20)

/* Shares of a core, for all polls together. */
#define BUDGET_HIGH 0.025
#define BUDGET_LOW 0.012

void poller_add_thread(struct process *process, struct thread *thread) {
    struct session *session = process->session;
    struct poller *poller = session->poller;
    *thread->offcpu = (struct offcpu_thread){.is_active = true, .changed_at = session->now};
    array_push(&process->offcpu->active, thread);
    poller->next_round = MIN(poller->next_round, session->now + session_period_ns(session));
}

static double part_of_rate_for(double share_that_tells_little, int most_thinning) {
    return CLAMP(RATE_PER_PARKED_SHARE * (1 - share_that_tells_little), 1.0 / most_thinning, 1);
}

static bool is_idle_loop(const struct process *process, const struct observation *seen) {
    const struct model *model = process->session->model;
    if (seen->state != STATE_POLL || !(process->probes.enabled & PROBE_TURNS))
        return false;
    name_id awaits = tags_value(&model->tags, seen->tags, names_find(&model->names, TAG_AWAITS));
    return strcmp(model_text(model, awaits), AWAITS_WORK) == 0;
}

static void plan_next_poll(struct process *process, struct thread *thread, int64_t now) {
    const struct session *session = process->session;
    struct offcpu_thread *own = thread->offcpu;
    const struct lockstep *lockstep = lockstep_watch_detector(process, thread);
    bool is_suspect =
        lockstep && lockstep->is_suspicious && thread_state_wants_cpu(thread->account->seen.state);
    int64_t pause = session_period_ns(session);
    /* A suspected lock-step, and waits for a CPU after waking, show only in polls of a thread that
     * is not parked. Those get the full rate. */
    bool waits_notably = observe_waits_after_waking(thread) &&
                         thread->account->recent.runnable_ns > NOTABLE_WAIT_FOR_CPU;
    if (!is_suspect && !waits_notably) {
        double part_of_rate = MIN(part_of_rate_for(own->running_share, MOST_THINNING),
                                  part_of_rate_for(own->idle_share, MOST_THINNING_WHEN_IDLE));
        pause =
            MAX((now - own->changed_at) / STILLNESS_DIVISOR, rounded((double)pause / part_of_rate));
    }
    pause = process->probes.enabled & PROBE_OFFCPU
                ? rounded((double)pause * session->poller->stretch)
                : MAX(pause, TICK_INTERVAL);
    own->next_poll = session->poller->round_slot + pause;
    if (pause < TICK_INTERVAL && !own->is_active)
        array_push(&process->offcpu->active, thread);
    own->is_active |= pause < TICK_INTERVAL;
}

/* The mark is read first, since an observation holds only if the thread has not run since then. */
static struct observation observe_in_context(struct process *process, struct thread *thread,
                                             int64_t now) {
    uint64_t mark = turns_read_mark(process, thread);
    struct observation seen = observe_thread(process, thread);
    if (seen.state)
        turns_observe(process, thread, mark, &seen, now);
    return seen;
}

/* Returns false where the thread would not keep still, or has gone. */
static bool observe_anew(struct process *process, struct thread *thread, int64_t now) {
    struct observation before = thread->account->seen,
                       seen = observe_in_context(process, thread, now);
    if (!seen.state && !thread->is_gone)
        seen = observe_in_context(process, thread, now);
    bool is_running = thread_state_wants_cpu(seen.state);
    struct lockstep *lockstep = lockstep_watch_detector(process, thread);
    if (is_running && lockstep)
        observe_between_ticks(process, thread, lockstep);
    if (seen.state)
        seen.title = titles_note_poll(process, thread, is_running && !seen.is_queued);
    thread_time_change(process->session, thread, &seen, now);
    if (!seen.state)
        return false;
    if (is_running != thread_state_wants_cpu(before.state) ||
        (!is_running &&
         (seen.stack != before.stack || seen.tags != before.tags || seen.title != before.title)))
        thread->offcpu->changed_at = now;
    if (!is_running)
        thread->offcpu->blocked_at = now;
    /* A thread that renames itself again and again may do so between ticks. */
    struct task_stat stat;
    if (thread->account->renames > 1 && proc_read_stat(&thread->files, &stat))
        sink_rename_thread(process, thread, stat.name);
    return true;
}

static void poll_thread(struct process *process, struct thread *thread) {
    if (!thread_is_live(thread) || !process->proc_pid)
        return;
    bool may_have_run = observe_schedule(process, thread) || thread_may_be_running(thread);
    int64_t now = clock_now();
    if (thread->is_gone || (may_have_run && !observe_anew(process, thread, now)))
        return;
    if (may_have_run && !thread->offcpu->is_active)
        process->session->poller->sleeper_woke_at = now;
    if (!may_have_run)
        turns_observe_still(process, thread, now);
    if (wait_tags_are_due(thread, now))
        wait_tags_review(process, thread);
    thread_time_continue(process->session, thread, now);
    const struct observation *seen = &thread->account->seen;
    bool is_running = thread_state_wants_cpu(seen->state) && !seen->stack;
    struct offcpu_thread *own = thread->offcpu;
    own->running_share += (is_running - own->running_share) / POLLS_REMEMBERED;
    own->idle_share += (is_idle_loop(process, seen) - own->idle_share) / POLLS_REMEMBERED;
    plan_next_poll(process, thread, now);
}

/* Polls those that are due. Returns when the next of them is. */
static int64_t poll_active(struct process *process, int64_t due) {
    int64_t next = INT64_MAX, horizon = TICK_INTERVAL - session_period_ns(process->session);
    size_t kept = 0;
    for (size_t i = 0; i < process->offcpu->active.count; i++) {
        struct thread *thread = process->offcpu->active.items[i];
        struct offcpu_thread *own = thread->offcpu;
        if (own->next_poll <= due)
            poll_thread(process, thread);
        own->is_active =
            thread_is_live(thread) && process->proc_pid && own->next_poll - due < horizon;
        if (own->is_active) {
            process->offcpu->active.items[kept++] = thread;
            next = MIN(next, own->next_poll);
        }
    }
    process->offcpu->active.count = kept;
    return next;
}

static void plan_round(struct session *session, int64_t wanted) {
    struct poller *poller = session->poller;
    int64_t period = session_period_ns(session);
    poller->next_slot = MAX(wanted, poller->round_slot + period);
    poller->next_round =
        poller->next_slot + rounded(random_fraction(&session->random) * (double)period);
}

void poller_round(struct session *session) {
    struct poller *poller = session->poller;
    int64_t began = clock_now(), wanted = INT64_MAX, period = session_period_ns(session), polls = 0;
    bool is_on_time = poller->next_slot <= began && began - poller->next_slot < 2 * period;
    poller->round_slot = is_on_time ? poller->next_slot : began;
    array_each (process, &session->processes) {
        polls += (int64_t)(*process)->offcpu->active.count;
        /* Threads that are nearly due share this wake-up rather than have their own. */
        int64_t next = (*process)->has_ended
                           ? INT64_MAX
                           : poll_active(*process, poller->round_slot + period / 2);
        wanted = MIN(wanted, next);
    }
    poller->next_round = INT64_MAX;
    if (wanted != INT64_MAX)
        plan_round(session, wanted);
    poller->cost += MIN(clock_now() - began, MAX_COST_OF_A_POLL * polls);
}

static void poll_slow_turn(struct process *process, struct thread *thread) {
    struct poller *poller = process->session->poller;
    if (poller->stretch == 1 && (process->probes.enabled & PROBE_OFFCPU)) {
        int64_t began = clock_now();
        poll_thread(process, thread);
        poller->cost += MIN(clock_now() - began, MAX_COST_OF_A_POLL);
    }
}

void poller_look_at_turns(struct session *session) {
    session->poller->next_look = INT64_MAX;
    array_each (process, &session->processes) {
        if (turns_look_is_due(*process))
            turns_look(*process, poll_slow_turn);
        session->poller->next_look = MIN(session->poller->next_look, turns_next_look(*process));
    }
}

static bool needs_sweep(struct process *process, int64_t unexplained) {
    const struct offcpu_process *own = process->offcpu;
    struct session *session = process->session;
    int64_t pause = MIN((int64_t)process->threads.count * SWEEP_PAUSE_PER_THREAD, SWEEP_PAUSE_MAX);
    if (unexplained == own->cpu_unexplained || session->now - own->swept_at < pause)
        return false;
    if (pause >= SWEEP_PAUSE_MAX)
        model_notice(session->model, "With thousands of threads, those that have long been parked "
                                     "are looked at only every 2 s.");
    return true;
}

static void sweep(struct process *process) {
    struct offcpu_process *own = process->offcpu;
    own->swept_at = process->session->now;
    for (size_t i = 0; i < process->threads.count; i++)
        if (process->threads.items[i]->account->observed_at < own->swept_at)
            poll_thread(process, process->threads.items[i]);
    /* The process's clock is from before the sweep, so a thread that ran during it brings another.
     */
    own->cpu_unexplained = process->account->cpu_clock - own->cpu_of_threads;
}

bool poller_catch_up(struct process *process) {
    struct session *session = process->session;
    struct poller *poller = session->poller;
    int64_t before = process->account->cpu_clock, now = session->now;
    poller->round_slot = MAX(poller->round_slot, now - session_period_ns(session));
    for (size_t i = 0; i < process->threads.count; i++) {
        struct thread *thread = process->threads.items[i];
        bool may_have_run = thread_may_be_running(thread) || now - thread->account->ran_at < SECOND;
        if ((may_have_run && (poller->stretch == 1 || thread->offcpu->next_poll <= now)) ||
            wait_tags_are_due(thread, now))
            poll_thread(process, thread);
    }
    int64_t clock = clock_read(process->clock);
    sink_note_process_clock(process, clock);
    if (clock < 0 || needs_sweep(process, clock - process->offcpu->cpu_of_threads))
        sweep(process);

    array_each (item, &process->threads) {
        struct thread *thread = *item;
        enum thread_state state = thread->account->seen.state;
        /* A parked thread that was not polled is taken to have stayed so, until a poll says not. */
        if (thread_is_live(thread) && thread->account->observed_at < now && state &&
            !thread_state_wants_cpu(state))
            thread_time_continue(process->session, thread, now);
        if (thread->offcpu->is_active &&
            thread->offcpu->next_poll < poller->next_round - session_period_ns(session))
            plan_round(session, thread->offcpu->next_poll);
    }
    return process->account->cpu_clock != before;
}

bool poller_is_up_to_date(const struct process *process) {
    const struct offcpu_process *own = process->offcpu;
    return own->swept_at == process->session->now ||
           own->cpu_unexplained == process->account->cpu_clock - own->cpu_of_threads;
}

bool poller_needs_every_tick(const struct session *session) {
    if (session->now - session->poller->sleeper_woke_at < ALERT_AFTER_WAKING)
        return true;
    array_each (process, &session->processes)
        array_each (thread, &(*process)->threads)
            if ((*thread)->account->is_stale && !(*thread)->offcpu->is_active)
                return true;
    return false;
}

void poller_drop_ended(struct process *process) {
    array_keep(thread, &process->offcpu->active, thread_is_live(*thread) && !process->has_ended);
}

void poller_pace(struct session *session, int64_t elapsed, int64_t tick_cost) {
    struct poller *poller = session->poller;
    /* The rest of a tick, such as opening binaries, is no cheaper for polling less often. */
    tick_cost = MIN(tick_cost, MAX_COST_OF_A_POLL * (int64_t)session->thread_count);
    double share = (double)(poller->cost + tick_cost) / (double)MAX(elapsed, TICK_INTERVAL);
    poller->cost = 0;
    if (share > BUDGET_HIGH)
        poller->stretch = MIN(poller->stretch * MIN(share / BUDGET_HIGH * 1.2, 4), MAX_STRETCH);
    else if (share < BUDGET_LOW)
        poller->stretch = MAX(poller->stretch / 1.5, 1);
    poller->ticks_stretched = poller->stretch > 2 ? poller->ticks_stretched + 1 : 0;
    if (poller->ticks_stretched == 12)
        model_notice(session->model, "With this many threads, parked ones are looked at less often "
                                     "than the sampling rate; totals stay right.");
}
