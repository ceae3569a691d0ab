#include "core/collect/thread.h"

#include "core/collect/gaps.h"
#include "core/collect/process.h"

/* Unexplained time off the CPU below this may be only the lag of the kernel's counters. */
#define UNPLACED_SLACK (12 * MILLISECOND)
/* With no stack at all to give it to, it waits this long for a sighting. */
#define UNPLACED_PATIENCE (500 * MILLISECOND)

struct thread *thread_add(struct process *process, pid_t tid, pid_t own_tid, int64_t born,
                          int64_t cpu_clock) {
    struct sampler *sampler = process->sampler;
    if (sampler->thread_count >= SAMPLER_MAX_THREADS) {
        model_notice(sampler->model, "Past %d threads, further ones are not watched.",
                     SAMPLER_MAX_THREADS);
        return NULL;
    }
    if (cpu_clock < THREAD_YOUTH && process->has_probes) {
        born -= cpu_clock;
        cpu_clock = 0;
    }
    if (!process->cpu_at_start)
        process->cpu_before_rows += cpu_clock;
    struct thread *thread = memory_zeroed(1, sizeof *thread);
    *thread = (struct thread){
        .files = {process->proc_pid, tid},
        .own_tid = own_tid,
        .name = process->name,
        .is_new = cpu_clock == 0,
        .account = {.born = born,
                    .cpu_at_birth = cpu_clock,
                    .cpu_credited = cpu_clock,
                    .name = process->name},
        .cpu_clock = cpu_clock,
        .reported.cpu_clock = cpu_clock,
        .since = born,
        .looked_at = born,
        .changed_at = sampler->now,
        .is_lively = true,
    };
    sampler->thread_count++;
    sampler->next_round = MIN(sampler->next_round, sampler->now + sampler_period_ns(sampler));
    array_push(&process->threads, thread);
    array_push(&process->lively, thread);
    map_set(&process->by_tid, (uint32_t)tid, (uintptr_t)thread);
    map_set(&process->by_own_tid, (uint32_t)own_tid, (uintptr_t)thread);
    return thread;
}

void thread_free(struct thread *thread) {
    proc_close(&thread->files, false);
    time_account_free(&thread->account);
    free(thread->lockstep);
    free(thread->parked_marks);
    free(thread);
}

struct task thread_task(const struct process *process, const struct thread *thread) {
    return (struct task){process->shown_pid, thread ? thread->files.tid : 0, process->name,
                         thread ? thread->name : process->name};
}

/* A thread most often gets its name just after it starts, and what it did until then goes under
 * that name too. Any later name is for what follows it. */
void thread_rename(struct process *process, struct thread *thread, const char *text) {
    struct sampler *sampler = process->sampler;
    name_id old = thread->name;
    name_id name =
        strcmp(text, model_text(sampler->model, old)) ? sampler_name(sampler, text) : old;
    if (name != old && name && !thread->renames++ && (!thread->is_named || old == process->name))
        map_set(&sampler->new_names,
                map_pair((uint32_t)process->shown_pid, (uint32_t)thread->files.tid),
                map_pair(old, name));
    thread->name = thread->account.name = name;
    thread->is_named = true;
}

bool thread_uses_perf_events(const struct process *process, const struct thread *thread) {
    return process->has_perf_events || process->cpu_sampler == SAMPLER_PERF ||
           thread->perf.stage == PERF_ON || thread->perf.stage == PERF_LEAVING;
}

void thread_wake_timer(struct process *process, const struct thread *thread) {
    if (process->ring.header && thread->perf.stage != PERF_OFF)
        atomic_compare_exchange_strong(ring_perf_thread(process->ring.header, thread->own_tid),
                                       &(int32_t){thread->own_tid}, 0);
}

void thread_forget_program(const struct process *process, struct thread *thread) {
    if (process->cpu_sampler == SAMPLER_AUTO)
        thread->perf = (struct perf_use){thread->perf.stage == PERF_OFF ? PERF_OFF : PERF_LEFT};
    thread->is_in_lockstep = false;
    thread->woken_in = STACK_EMPTY;
}

bool thread_is_overdue(const struct process *process, const struct thread *thread) {
    return thread->cpu_clock - thread->account.cpu_credited >
           100 * MILLISECOND + 3 * sampler_period_ns(process->sampler);
}

bool thread_read_stat(struct process *process, struct thread *thread, struct task_stat *stat) {
    if (!proc_read_stat(&thread->files, stat))
        return false;
    thread_rename(process, thread, stat->name);
    if (!thread->faults && !thread->is_new)
        thread->reported.faults = stat->faults;
    thread->faults = stat->faults;
    return true;
}

static struct pool *pool_of(struct process *process, const struct thread *thread) {
    return sampler_pool(process->sampler, thread->routine ^ (uint64_t)process->name << 44);
}

static void credit_cpu(struct process *process, const struct thread *thread, stack_id stack,
                       int64_t count, int64_t weight) {
    sampler_credit(process->sampler,
                   (struct sample){thread_task(process, thread), stack, TRACK_CPU, count, weight});
}

void thread_sample(struct process *process, struct thread *thread, stack_id stack,
                   int64_t cpu_clock, bool is_young) {
    struct time_account *account = &thread->account;
    int64_t weight = is_young ? time_account_young_sample(account, stack, cpu_clock,
                                                          process->sampler->kernel_tick,
                                                          &pool_of(process, thread)->debt)
                              : time_account_sample(account, stack, cpu_clock);
    thread->cpu_clock = MAX(thread->cpu_clock, cpu_clock);
    thread->parks_since_sample = 0;
    /* A young sample already stands for what follows it. */
    thread->likely_rest = is_young ? 0 : MIN(weight, sampler_period_ns(process->sampler)) / 2;
    /* Perf events reach few short threads, and those speak for the rest. */
    if (!is_young && process->has_probes && cpu_clock < THREAD_YOUTH)
        pool_of(process, thread)->debt.stack = stack;
    credit_cpu(process, thread, stack, 1, weight);
}

void thread_credit_start_up(struct process *process, struct thread *thread, int64_t cpu_clock) {
    int64_t used = cpu_clock - thread->account.cpu_credited;
    if (used <= 0 || !(process->probes & PROBE_CPU))
        return;
    thread->account.cpu_credited = cpu_clock;
    thread->cpu_clock = MAX(thread->cpu_clock, cpu_clock);
    credit_cpu(process, thread, model_named_stack(process->sampler->model, FRAME_NAME_START_UP), 0,
               used);
}

/* How far samples may lag behind the CPU clock before the rest counts as unsampled. */
static int64_t sampling_slack(const struct process *process, const struct thread *thread) {
    int64_t period = sampler_period_ns(process->sampler);
    /* An event on each CPU may be part of the way to its next sample. */
    if (thread_uses_perf_events(process, thread))
        return 3 * period + (process->has_probes && !process->sampler->is_perf_user_only
                                 ? 200 * MILLISECOND
                                 : 0);
    if (!thread->is_announced || !process_has_live_ring(process))
        return 0;
    /* A sample comes only once a long system call has returned. */
    return 3 * period + (process->troubles & TROUBLES_OF_TIMERS ? 50 * MILLISECOND : 2 * SECOND);
}

static void credit_unsampled(struct process *process, struct thread *thread, int64_t slack) {
    int64_t missed = thread->cpu_clock - thread->account.cpu_credited - slack;
    if (!(process->probes & PROBE_CPU)) {
        thread->account.cpu_credited = thread->cpu_clock;
    } else if (missed > 0) {
        stack_id stack = sampler_no_stack(process->sampler);
        credit_cpu(
            process, thread, stack, 0,
            time_account_sample(&thread->account, stack, thread->account.cpu_credited + missed));
        gaps_explain_unsampled(process, thread, missed);
    }
}

static void credit_off_cpu(struct process *process, struct thread *thread,
                           const struct settlement *settlement) {
    struct sampler *sampler = process->sampler;
    sampler->credits.count = 0;
    time_account_settle(&thread->account, settlement, &sampler->credits);
    array_each (credit, &sampler->credits) {
        if (credit->state == STATE_DISK)
            process->counts.stalled_disk += credit->weight;
        struct task task = thread_task(process, thread);
        task.thread = credit->name ?: task.thread;
        if (process->probes & PROBE_OFFCPU)
            sampler_credit(sampler, (struct sample){task, credit->stack, TRACK_OFFCPU,
                                                    credit->count, credit->weight});
    }
}

void thread_settle(struct process *process, struct thread *thread) {
    struct settlement settlement = {thread->looked_at, thread->cpu_clock,
                                    thread->schedule.delay_ns};
    struct task_status status;
    gaps_check_ticks(process, thread);
    credit_unsampled(process, thread, sampling_slack(process, thread));
    int64_t unplaced =
        thread->account.parked.count ? 0 : time_account_unplaced(&thread->account, &settlement);
    if (unplaced > UNPLACED_SLACK && proc_read_status(&thread->files, &status)) {
        settlement.never_blocked = status.voluntary_switches == thread->voluntary_switches;
        if (thread->account.last_parked_stack || unplaced > UNPLACED_PATIENCE)
            settlement.fallback = sampler_no_stack(process->sampler);
        thread->voluntary_switches = status.voluntary_switches;
    }
    credit_off_cpu(process, thread, &settlement);
}

void thread_end(struct process *process, struct thread *thread, int64_t ended) {
    struct time_account *account = &thread->account;
    if (thread->has_ended)
        return;
    thread->has_ended = true;
    thread_wake_timer(process, thread);
    int64_t slack = sampling_slack(process, thread);
    credit_unsampled(process, thread,
                     process->has_perf_events
                         ? 0
                         : MIN(slack, THREAD_YOUTH + 3 * sampler_period_ns(process->sampler)));
    int64_t rest = thread->cpu_clock - account->cpu_credited;
    /* Of one that was killed as it ran, the clock is known only up to its last sample. */
    bool was_cut_off =
        process->has_probes && !thread->has_told_end &&
        (!thread->state || thread->needs_observing || thread_state_wants_cpu(thread->state));
    if (was_cut_off && account->last_cpu_stack)
        rest = MAX(rest, thread->likely_rest);
    else if (was_cut_off && process->cpu_sampler == SAMPLER_PERF && process->exit_status != 0)
        process->counts.lost++;
    struct pool *pool = pool_of(process, thread);
    if (account->last_cpu_stack && thread->cpu_clock - account->cpu_at_birth >= THREAD_YOUTH) {
        credit_cpu(process, thread, account->last_cpu_stack, 0, MAX(rest, 0));
    } else if (process->has_probes) {
        /* Most short threads get no sample, so those that do speak for the others of their kind. */
        pool->debt.amount += rest;
        if ((pool->uses_perf_events = process->cpu_sampler == SAMPLER_PERF)) {
            process->sampler->short_threads.count++;
            process->sampler->short_threads.cpu_ns += thread->cpu_clock - account->cpu_at_birth;
        }
        pool->task = thread_task(process, thread);
        pool->task.tid = 0;
        pool->task.pid = thread->routine ? pool->task.pid : 0;
    }
    account->last_cpu_stack = account->last_cpu_stack ?: pool->debt.stack;
    time_account_see(account, thread->state, thread->stack, MAX(ended - thread->looked_at, 0), 0);
    struct settlement settlement = {ended, thread->cpu_clock, thread->schedule.delay_ns,
                                    .fallback = sampler_no_stack(process->sampler)};
    credit_off_cpu(process, thread, &settlement);
    array_each (credit, &process->sampler->credits)
        if (credit->stack == settlement.fallback && process->has_probes)
            gaps_explain_brief_waits(process, credit->weight);
    proc_close(&thread->files, false);
}
