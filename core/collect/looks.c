#include "core/collect/looks.h"

#include "core/collect/observation.h"

/* A thread is left alone for this fraction of the time that it has stayed the same, which bounds
 * the error in the length of any wait. */
enum { STILLNESS_DIVISOR = 32, MAX_STRETCH = 100 };

/* A look at a running thread tells little, and where no core is spare it delays the host. So a
 * thread that is seldom found parked gets a part of the rate, four times that share: the error of a
 * wait, as a part of all its time, is then still no more than for any other thread. The share moves
 * slowly, since a rate that followed the last look would favour long waits over short ones. */
enum { RATE_PER_PARKED_SHARE = 4, MOST_THINNING = 8, LOOKS_REMEMBERED = 32 };

/* Reading one sleeper costs about 3 us, so this spends half a percent of a core on them. */
#define SWEEP_PAUSE_PER_THREAD (600 * MICROSECOND)
#define SWEEP_PAUSE_MAX (2 * SECOND)
/* Another thread may rename a sleeper, and the kernel may page a sleeping process out. */
#define REFRESH_PAUSE (5 * SECOND)
#define REFRESH_PAUSE_PER_THREAD (20 * MILLISECOND)

/* A look that seems to take longer was interrupted, or had to open a binary. */
#define MAX_COST_OF_A_LOOK (40 * MICROSECOND)

/* Shares of a core, for all looks together. */
#define LOOK_BUDGET_HIGH 0.025
#define LOOK_BUDGET_LOW 0.012

static void note_change(struct thread *thread, const struct observation *seen, int64_t now) {
    bool was_running = thread_state_wants_cpu(thread->state),
         is_running = thread_state_wants_cpu(seen->state);
    if (was_running != is_running || (!is_running && seen->stack != thread->stack))
        thread->changed_at = now;
    if (thread->state && !(was_running && is_running))
        thread->since = now;
    thread->state = seen->state;
    thread->stack = seen->stack;
    thread->lock_kind = seen->lock_kind;
    thread->lock = seen->lock;
    if (!is_running)
        thread->last_wait = seen->state;
}

static bool watches_for_lockstep(const struct process *process, const struct thread *thread) {
    return thread->lockstep && !thread->is_in_lockstep && !thread_uses_perf_events(process, thread);
}

static void plan_next_look(struct process *process, struct thread *thread, int64_t now) {
    const struct sampler *sampler = process->sampler;
    bool is_suspect = watches_for_lockstep(process, thread) && thread->lockstep->is_suspicious &&
                      thread_state_wants_cpu(thread->state);
    /* Its waits for a CPU after waking are hardly ever found parked. */
    bool is_telling = is_suspect || thread_waits_after_waking(thread);
    double part_of_rate = is_telling ? 1
                                     : CLAMP(RATE_PER_PARKED_SHARE * (1 - thread->running_share),
                                             1.0 / MOST_THINNING, 1);
    int64_t pause = MAX(is_telling ? 0 : (now - thread->changed_at) / STILLNESS_DIVISOR,
                        rounded((double)sampler_period_ns(sampler) / part_of_rate));
    pause = process->probes & PROBE_OFFCPU ? rounded((double)pause * sampler->look_stretch)
                                           : MAX(pause, TICK_INTERVAL);
    thread->next_look = sampler->round_slot + pause;
    if (pause < TICK_INTERVAL && !thread->is_lively)
        array_push(&process->lively, thread);
    thread->is_lively |= pause < TICK_INTERVAL;
}

/* Each look stands for the time halfway to the looks before and after it. */
static void look(struct process *process, struct thread *thread) {
    if (thread->has_ended || thread->is_gone || !process->proc_pid)
        return;
    bool has_run = observe_schedule(process, thread) || thread->needs_observing;
    int64_t now = clock_now(), half = (now - thread->looked_at) / 2;
    struct observation seen = {thread->state, thread->stack, thread->lock_kind, thread->lock};
    if (thread->is_gone)
        return;
    if (has_run || thread_state_wants_cpu(thread->state) || !thread->state) {
        thread->ran_at = now;
        if (!(seen = observe_thread(process, thread)).state && !thread->is_gone)
            seen = observe_thread(process, thread);
        if ((thread->needs_observing = !seen.state))
            return;
        time_account_see(&thread->account, thread->state ?: seen.state,
                         thread->state ? thread->stack : seen.stack, half, 0);
        note_change(thread, &seen, now);
        if (thread->renames > 1)
            thread_read_stat(process, thread, &(struct task_stat){0});
        if (!thread_state_wants_cpu(seen.state)) {
            thread->parks_since_sample++;
            thread->blocked_at = now;
        } else if (watches_for_lockstep(process, thread)) {
            observe_between_ticks(process, thread);
        }
    } else {
        half *= 2;
    }
    time_account_see(&thread->account, seen.state, seen.stack, half, 1);
    thread->looked_at = now;
    thread->running_share +=
        ((thread_state_wants_cpu(seen.state) && !seen.stack) - thread->running_share) /
        LOOKS_REMEMBERED;
    plan_next_look(process, thread, now);
}

void looks_rouse(struct process *process, struct thread *thread) {
    thread->ran_at = process->sampler->now;
    if (!thread_state_wants_cpu(thread->state))
        thread->needs_observing = true;
}

/* Looks at those that are due. Returns when the next of them is. */
static int64_t look_at_lively(struct process *process, int64_t due) {
    int64_t next = INT64_MAX;
    size_t kept = 0;
    for (size_t i = 0; i < process->lively.count; i++) {
        struct thread *thread = process->lively.items[i];
        if (thread->next_look <= due)
            look(process, thread);
        thread->is_lively =
            !thread->has_ended && !thread->is_gone && process->proc_pid &&
            thread->next_look - due < TICK_INTERVAL - sampler_period_ns(process->sampler);
        if (thread->is_lively) {
            process->lively.items[kept++] = thread;
            next = MIN(next, thread->next_look);
        }
    }
    process->lively.count = kept;
    return next;
}

/* Each round falls at a random moment of its slot, so that no rhythm of the host's can lock on. */
static void plan_round(struct sampler *sampler, int64_t wanted) {
    int64_t period = sampler_period_ns(sampler);
    if (wanted == INT64_MAX) {
        sampler->next_round = INT64_MAX;
        return;
    }
    int64_t slot = MAX(wanted, sampler->round_slot + period);
    sampler->next_round = slot + rounded(random_fraction(&sampler->random) * (double)period);
    sampler->next_slot = slot;
}

void looks_round(struct sampler *sampler) {
    int64_t began = clock_now(), wanted = INT64_MAX, period = sampler_period_ns(sampler);
    sampler->round_slot = sampler->next_slot <= began && began - sampler->next_slot < 2 * period
                              ? sampler->next_slot
                              : began;
    int64_t looks = 0;
    array_each (process, &sampler->processes) {
        looks += (int64_t)(*process)->lively.count;
        /* Threads that are nearly due share this wake-up rather than have their own. */
        int64_t next = (*process)->has_ended
                           ? INT64_MAX
                           : look_at_lively(*process, sampler->round_slot + period / 2);
        wanted = MIN(wanted, next);
    }
    plan_round(sampler, wanted);
    sampler->look_cost += MIN(clock_now() - began, MAX_COST_OF_A_LOOK * looks);
}

static bool needs_sweep(struct process *process, int64_t unexplained) {
    struct sampler *sampler = process->sampler;
    int64_t pause = MIN((int64_t)process->threads.count * SWEEP_PAUSE_PER_THREAD, SWEEP_PAUSE_MAX);
    if (unexplained == process->cpu_unexplained || sampler->now - process->swept_at < pause)
        return false;
    if (pause >= SWEEP_PAUSE_MAX)
        model_notice(sampler->model, "With thousands of threads, those that have long been parked "
                                     "are looked at only every 2 s.");
    return true;
}

static void sweep(struct process *process) {
    process->swept_at = process->sampler->now;
    for (size_t i = 0; i < process->threads.count; i++)
        if (process->threads.items[i]->looked_at < process->swept_at)
            look(process, process->threads.items[i]);
    /* Taken against the clock from before the sweep, so that whoever ran during it is looked for
     * again. */
    process->cpu_unexplained = process->cpu_clock - process->cpu_of_threads;
}

bool looks_catch_up(struct process *process) {
    struct sampler *sampler = process->sampler;
    int64_t before = process->cpu_clock, now = sampler->now;
    sampler->round_slot = MAX(sampler->round_slot, now - sampler_period_ns(sampler));
    for (size_t i = 0; i < process->threads.count; i++) {
        struct thread *thread = process->threads.items[i];
        bool may_have_run = thread->needs_observing || !thread->state ||
                            thread_state_wants_cpu(thread->state) || now - thread->ran_at < SECOND;
        if (may_have_run && (sampler->look_stretch == 1 || thread->next_look <= now))
            look(process, thread);
    }
    int64_t clock = clock_read(process->clock);
    process->cpu_clock = MAX(clock, before);
    if (clock < 0 || needs_sweep(process, clock - process->cpu_of_threads))
        sweep(process);

    process->is_refreshing =
        now - process->refreshed_at >
        REFRESH_PAUSE + (int64_t)process->threads.count * REFRESH_PAUSE_PER_THREAD;
    if (process->is_refreshing)
        process->refreshed_at = now;
    array_each (item, &process->threads) {
        struct thread *thread = *item;
        /* A parked thread that was not looked at is taken to have stayed so; a later look corrects
         * it. */
        if (thread->looked_at < now && thread->state && !thread_state_wants_cpu(thread->state) &&
            !thread->has_ended && !thread->is_gone) {
            time_account_see(&thread->account, thread->state, thread->stack,
                             now - thread->looked_at, 1);
            thread->looked_at = now;
        }
        if (thread->is_lively &&
            thread->next_look < sampler->next_round - sampler_period_ns(sampler))
            plan_round(sampler, thread->next_look);
    }
    return process->cpu_clock != before || process->is_refreshing;
}

void looks_pace(struct sampler *sampler, int64_t elapsed) {
    double share = (double)sampler->look_cost / (double)MAX(elapsed, TICK_INTERVAL);
    sampler->look_cost = 0;
    if (share > LOOK_BUDGET_HIGH)
        sampler->look_stretch =
            MIN(sampler->look_stretch * MIN(share / LOOK_BUDGET_HIGH * 1.2, 4), MAX_STRETCH);
    else if (share < LOOK_BUDGET_LOW)
        sampler->look_stretch = MAX(sampler->look_stretch / 1.5, 1);
    sampler->ticks_stretched = sampler->look_stretch > 2 ? sampler->ticks_stretched + 1 : 0;
    if (sampler->ticks_stretched == 12)
        model_notice(sampler->model, "With this many threads, parked ones are looked at less often "
                                     "than the sampling rate; totals stay right.");
}
