#include "core/collect/sink/thread_time.h"

#include "core/collect/sink/lockstep_watch.h"
#include "core/collect/sink/notices.h"
#include "core/collect/sink/short_threads.h"
#include "core/collect/sink/sink.h"

/* Unexplained time off the CPU below this may be only the lag of the kernel's counters. */
#define UNPLACED_SLACK (12 * MILLISECOND)
/* With no stack at all to give it to, it waits this long for an observation. */
#define UNPLACED_TIMEOUT (500 * MILLISECOND)

/* For adding entries, which carry the name that the thread has now. */
static struct time_account *time_of(const struct thread *thread) {
    thread->account->time.name = thread->name;
    thread->account->time.tags = TAGS_NONE;
    thread->account->time.place = (struct turn_place){0};
    return &thread->account->time;
}

static bool is_busy_in_long_turn(const struct observation *seen) {
    return seen->turn_began && thread_state_wants_cpu(seen->state) && !seen->stack;
}

/* A wait's state goes into its tags here, so that time which no poll saw, and which therefore goes
 * to the last wait's stack, gets that wait's state too. */
static void observe(struct session *session, struct thread *thread, const struct observation *seen,
                    int64_t weight, int64_t count) {
    struct time_account *time = time_of(thread);
    if (seen->state && !thread_state_wants_cpu(seen->state))
        time->tags = sink_tag_state(
            session, tags_union(&session->model->tags, seen->title, seen->tags), seen->state);
    time->tags = tags_union(&session->model->tags, seen->context.tags, time->tags);
    time->place = seen->context.place;
    time_account_observe(time, seen->state, seen->stack, weight, count);
    if (is_busy_in_long_turn(seen) && weight > 0)
        time_account_note_busy(time, seen->turn_serial, weight);
}

void thread_time_begin(struct process *process, struct thread *thread, int64_t born,
                       int64_t cpu_clock) {
    /* The probes meet a thread as it starts, so all the CPU time of a young one is ours. */
    if (cpu_clock < THREAD_YOUTH && process->has_probes) {
        born -= cpu_clock;
        cpu_clock = 0;
    }
    if (!process->account->cpu_at_start)
        process->account->cpu_before_rows += cpu_clock;
    *thread->account = (struct thread_account){
        .time = {.born = born, .cpu_at_birth = cpu_clock, .cpu_credited = cpu_clock},
        .cpu_clock = cpu_clock,
        .is_new = cpu_clock == 0,
        .reported.cpu_clock = cpu_clock,
        .since = born,
        .began_earlier = cpu_clock != 0,
        .observed_at = born,
    };
}

void thread_time_exec(struct thread *thread) {
    struct time_account *time = &thread->account->time;
    time->last_cpu_stack = time->last_parked_stack = STACK_EMPTY;
    time->last_cpu_tags = time->last_parked_tags = TAGS_NONE;
    thread->account->is_in_lockstep = false;
}

void thread_time_free(struct thread *thread) {
    time_account_free(&thread->account->time);
    turn_account_free(&thread->account->turns);
    free(thread->account->lockstep);
}

static void add_time(struct process *process, const struct thread *thread, struct sample sample,
                     enum thread_state state, struct turn_place place) {
    sample.tags = sink_tag_state(process->session, sample.tags, state);
    if (turn_place_is_inside(place))
        turn_account_add(&thread->account->turns, sample, state, place);
    else
        sink_add_time(process->session, sample, state);
}

static void credit_cpu(struct process *process, const struct thread *thread, stack_id stack,
                       int64_t count, int64_t weight) {
    struct sample sample = {.task = thread_task(process, thread),
                            .stack = stack,
                            .track = TRACK_CPU,
                            .count = count,
                            .value = weight,
                            .tags = titles_tag(process, thread->account->time.last_cpu_tags)};
    add_time(process, thread, sample, STATE_RUNNING, thread->account->time.last_cpu_place);
}

void thread_time_sample(struct process *process, struct thread *thread, stack_id stack,
                        struct thread_context context, int64_t cpu_clock, bool is_young) {
    struct session *session = process->session;
    struct thread_account *account = thread->account;
    struct time_account *time = time_of(thread);
    int64_t weight;
    time->tags = context.tags;
    time->place = context.place;
    if (is_young) {
        weight = time_account_young_sample(time, stack, cpu_clock, session->kernel_tick,
                                           &short_threads_group(process, thread)->balance);
        account->likely_rest = 0; /* A young sample already stands for what follows it. */
    } else {
        weight = time_account_sample(time, stack, cpu_clock);
        account->likely_rest = MIN(weight, session_period_ns(session)) / 2;
        /* Perf events reach few short threads, so each sample is kept for the whole group. */
        if (process->has_probes && cpu_clock < THREAD_YOUTH) {
            struct cpu_balance *balance = &short_threads_group(process, thread)->balance;
            balance->stack = stack;
            balance->tags = context.tags;
        }
    }
    thread_time_note_clock(thread, cpu_clock);
    account->parks_since_sample = 0;
    account->ran_at = session->now;
    account->is_stale |= !thread_state_wants_cpu(account->seen.state);
    credit_cpu(process, thread, stack, 1, weight);
}

void thread_time_start_up(struct process *process, struct thread *thread, int64_t cpu_clock) {
    int64_t used = cpu_clock - thread->account->time.cpu_credited;
    if (used <= 0 || !(process->probes.enabled & PROBE_CPU))
        return;
    thread->account->time.cpu_credited = cpu_clock;
    thread_time_note_clock(thread, cpu_clock);
    credit_cpu(process, thread, model_named_stack(process->session->model, FRAME_NAME_START_UP), 0,
               used);
}

void thread_time_note_clock(struct thread *thread, int64_t cpu_clock) {
    thread->account->cpu_clock = MAX(thread->account->cpu_clock, cpu_clock);
}

void thread_time_note_schedule(struct thread *thread, const struct schedule *schedule) {
    struct thread_account *account = thread->account;
    if (!account->schedule.slices && !account->is_new) {
        account->reported.slices = schedule->slices;
        account->reported.delay_ns = account->time.runnable_credited = schedule->delay_ns;
    }
    bool has_run = schedule->run_ns != account->schedule.run_ns ||
                   schedule->slices != account->schedule.slices;
    account->unbooked_delay = has_run ? 0 : account->unbooked_delay;
    account->is_still = !has_run;
    account->schedule = *schedule;
    thread_time_note_clock(thread, schedule->run_ns);
}

void thread_time_note_stat(struct thread *thread, const struct task_stat *stat) {
    struct thread_account *account = thread->account;
    if (!account->faults && !account->is_new)
        account->reported.faults = stat->faults;
    account->faults = stat->faults;
    if (stat->state == 'T' || stat->state == 't')
        account->seen.state = account->last_wait = STATE_STOPPED;
}

void thread_time_note_exit(struct thread *thread, int64_t time) {
    thread_set_gone(thread);
    thread->account->observed_at = MAX(thread->account->observed_at, time);
}

/* Brings the thread's time up to the change. A long turn is always polled, so its polls stand for
 * its own time alone, and not for half of the way to the next. */
static void close_observation(struct session *session, struct thread *thread,
                              const struct observation *seen, int64_t now) {
    struct thread_account *account = thread->account;
    const struct observation *before = account->seen.state ? &account->seen : seen;
    int64_t from = account->observed_at, until = from + (now - from) / 2;
    int64_t ended = before->turn_began && before->turn_began != seen->turn_began
                        ? turn_account_end_of(&account->turns, before->context.place)
                        : 0;
    bool has_begun = seen->turn_began > from;
    if (ended || has_begun)
        until = CLAMP(ended ?: seen->turn_began, from, now);
    observe(session, thread, before, until - from, 0);
    account->observed_at = has_begun ? CLAMP(seen->turn_began, until, now) : until;
    if (has_begun && !thread_state_wants_cpu(seen->state)) {
        int64_t running = MIN(seen->turn_cpu, now - account->observed_at);
        observe(session, thread, &(struct observation){STATE_RUNNING}, running, 0);
        account->observed_at += running;
    }
}

void thread_time_change(struct session *session, struct thread *thread,
                        const struct observation *seen, int64_t now) {
    struct thread_account *account = thread->account;
    account->ran_at = now;
    if ((account->is_stale = !seen->state))
        return;
    if (account->is_still && is_busy_in_long_turn(seen))
        account->unbooked_delay += now - MAX(account->observed_at, MIN(seen->turn_began, now));
    close_observation(session, thread, seen, now);
    bool is_parked = !thread_state_wants_cpu(seen->state);
    /* One that waits for an interpreter's lock keeps waking to ask for it. */
    bool is_same_wait = seen->hold.serial && seen->hold.serial == account->seen.hold.serial;
    if (account->seen.state && !is_same_wait &&
        (is_parked || !thread_state_wants_cpu(account->seen.state))) {
        account->since = now;
        account->began_earlier = false;
    }
    account->seen = *seen;
    if (is_parked) {
        account->last_wait = seen->state;
        account->parks_since_sample++;
    }
}

void thread_time_continue(struct session *session, struct thread *thread, int64_t now) {
    struct thread_account *account = thread->account;
    observe(session, thread, &account->seen, now - account->observed_at, 1);
    account->observed_at = now;
}

void thread_time_retag(struct thread *thread, tags_id tags) {
    thread->account->seen.tags = tags;
}

/* An event on each CPU may be part of the way to its next sample. */
static int64_t longest_perf_lag(const struct session *session) {
    enum { SPARE_PERIODS = 4 };
    return ((int64_t)session->perf_cpus + SPARE_PERIODS) * session_period_ns(session);
}

/* Samples of a thread that has run of late may still be on their way. */
static int64_t perf_slack(const struct process *process, const struct thread *thread) {
    const struct session *session = process->session;
    int64_t slack = 3 * session_period_ns(session) +
                    (process->has_probes && !session->is_perf_user_only ? 200 * MILLISECOND : 0);
    return session->now - thread->account->ran_at > SECOND ? MIN(slack, longest_perf_lag(session))
                                                           : slack;
}

/* How far samples may lag behind the CPU clock before the rest counts as unsampled. */
static int64_t sampling_slack(const struct process *process, const struct thread *thread) {
    int64_t period = session_period_ns(process->session);
    if (thread_uses_perf_events(process, thread))
        return perf_slack(process, thread);
    if (!thread->probes.is_announced || !process_has_live_ring(process))
        return 0;
    /* A sample comes only once a long system call has returned. */
    return 3 * period +
           (process->probes.failures & FAILURES_OF_TIMERS ? 50 * MILLISECOND : 2 * SECOND);
}

static void credit_unsampled(struct process *process, struct thread *thread, int64_t slack) {
    struct time_account *time = time_of(thread);
    int64_t missed = thread->account->cpu_clock - time->cpu_credited - slack;
    if (!(process->probes.enabled & PROBE_CPU)) {
        time->cpu_credited = thread->account->cpu_clock;
    } else if (missed > 0) {
        stack_id stack = sink_no_stack(process->session);
        time_account_sample(time, stack, time->cpu_credited + missed);
        credit_cpu(process, thread, stack, 0, missed);
        notice_unsampled(process, thread, missed);
    }
}

void thread_time_close_gap(struct process *process, struct thread *thread) {
    credit_unsampled(process, thread, longest_perf_lag(process->session));
}

static void credit_off_cpu(struct process *process, struct thread *thread,
                           struct settlement *settlement) {
    struct session *session = process->session;
    if (thread->account->time.busy_turns.count)
        settlement->no_stack = sink_no_stack(session);
    session->sink->credits.count = 0;
    time_account_settle(&thread->account->time, settlement, &session->sink->credits);
    array_each (credit, &session->sink->credits) {
        if (credit->state == STATE_DISK)
            sink_count(process, SERIES_STALLED_DISK, credit->weight);
        struct sample sample = {.task = thread_task(process, thread),
                                .stack = credit->stack,
                                .track = TRACK_OFFCPU,
                                .count = credit->count,
                                .value = credit->weight,
                                .tags = titles_tag(process, credit->tags)};
        sample.task.thread = credit->name ?: thread->name;
        /* This is time off the CPU, so a thread that /proc called running was waiting for one. */
        if (credit->is_woken || credit->state == STATE_RUNNING)
            sample.tags = tags_union(&session->model->tags, sink_untag_wait(session, sample.tags),
                                     sink_tag_state(session, TAGS_NONE, STATE_RUNNABLE));
        if (process->probes.enabled & PROBE_OFFCPU)
            add_time(process, thread, sample, credit->state, credit->place);
    }
}

void thread_time_settle(struct process *process, struct thread *thread) {
    struct thread_account *account = thread->account;
    struct settlement settlement = {account->observed_at, account->cpu_clock,
                                    account->schedule.delay_ns + account->unbooked_delay,
                                    .running_serial = account->seen.turn_serial};
    struct task_status status;
    lockstep_watch_tick(process, thread);
    credit_unsampled(process, thread, sampling_slack(process, thread));
    int64_t unplaced =
        account->time.parked.count ? 0 : time_account_unplaced(&account->time, &settlement);
    if (unplaced > UNPLACED_SLACK && proc_read_status(&thread->files, &status)) {
        settlement.never_blocked = status.voluntary_switches == account->voluntary_switches;
        if (account->time.last_parked_stack || unplaced > UNPLACED_TIMEOUT)
            settlement.fallback = sink_no_stack(process->session);
        account->voluntary_switches = status.voluntary_switches;
    }
    credit_off_cpu(process, thread, &settlement);
}

/* A process that lives on has a clock, and a guess may only draw on what that left unexplained. */
static int64_t take_guess(struct process *process, int64_t guess) {
    if (process->has_ended)
        return guess;
    guess = CLAMP(process->account->cpu_unseen, 0, guess);
    process->account->cpu_unseen -= guess;
    return guess;
}

static void credit_last_cpu(struct process *process, struct thread *thread) {
    const struct thread_account *account = thread->account;
    int64_t most_slack =
        process->has_perf_events ? 0 : THREAD_YOUTH + 3 * session_period_ns(process->session);
    credit_unsampled(process, thread, MIN(sampling_slack(process, thread), most_slack));
    stack_id stack = account->time.last_cpu_stack;
    int64_t rest = account->cpu_clock - account->time.cpu_credited;
    /* Of one that was killed as it ran, the clock is known only up to its last sample. */
    bool was_cut_off =
        process->has_probes && !thread->probes.has_told_end && thread_may_be_running(thread);
    if (was_cut_off && stack)
        rest += take_guess(process, MAX(account->likely_rest - rest, 0));
    else if (was_cut_off && process->cpu_sampler == SAMPLER_PERF && process->exit_status != 0)
        sink_count(process, SERIES_LOST, 1);
    if (stack && account->cpu_clock - account->time.cpu_at_birth >= THREAD_YOUTH)
        credit_cpu(process, thread, stack, 0, MAX(rest, 0));
    else if (process->has_probes)
        short_threads_add(process, thread, rest);
    /* Its row must have the guess too, or the process's clock would bring that time again. */
    thread_time_note_clock(thread, account->time.cpu_credited + rest);
}

void thread_time_end(struct process *process, struct thread *thread, int64_t ended) {
    const struct thread_account *account = thread->account;
    struct time_account *time = time_of(thread);
    credit_last_cpu(process, thread);
    time->last_cpu_stack =
        time->last_cpu_stack ?: short_threads_group(process, thread)->balance.stack;
    observe(process->session, thread, &account->seen, MAX(ended - account->observed_at, 0), 0);
    struct settlement settlement = {ended, account->cpu_clock, account->schedule.delay_ns,
                                    .fallback = sink_no_stack(process->session)};
    credit_off_cpu(process, thread, &settlement);
    array_each (credit, &process->session->sink->credits)
        if (credit->stack == settlement.fallback && process->has_probes)
            notice_brief_waits(process, credit->weight);
}

void thread_time_close_turns(struct process *process, struct thread *thread) {
    struct session *session = process->session;
    struct turn_output *output = &session->sink->turn_output;
    turn_list *turns = &session->sink->batch.turns;
    array_each (held, &thread->account->turns.samples)
        if (!held->is_out)
            sink_apply_new_name(session->sink, &held->sample.task);
    turn_account_settle(&thread->account->turns, session->model, thread_task(process, thread),
                        session->origin, output);
    array_each (held, &output->fresh)
        sink_add_time(session, held->sample, held->state);
    array_each (sample, &output->moves)
        sink_add(session, *sample);
    array_append(turns, output->turns.items, output->turns.count);
    if (turns->count > 8 * (size_t)TURNS_KEPT)
        turns_keep_slowest(turns, TURNS_KEPT);
}
