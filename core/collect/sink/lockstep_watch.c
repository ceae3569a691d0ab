#include "core/collect/sink/lockstep_watch.h"

#include "core/collect/sink/notices.h"

bool lockstep_watch_sample(const struct process *process, struct thread *thread,
                           struct stack_memory *stack) {
    struct thread_account *account = thread->account;
    if (account->is_in_lockstep)
        return false;
    account->lockstep = account->lockstep ?: memory_zeroed(1, sizeof *account->lockstep);
    if ((account->is_in_lockstep = lockstep_sample(account->lockstep, stack)))
        notice_lockstep(process);
    return account->is_in_lockstep;
}

void lockstep_watch_tick(const struct process *process, struct thread *thread) {
    /* A long system call holds samples back too, but its thread is not seen to block meanwhile. */
    enum { MIN_PARKS = 10 };
    if (thread->account->is_in_lockstep || thread->account->parks_since_sample < MIN_PARKS ||
        !thread_is_overdue(process, thread) || thread_uses_perf_events(process, thread) ||
        !thread->probes.is_announced || !process_has_live_ring(process) ||
        (process->probes.failures & FAILURES_OF_TIMERS) || !(process->probes.enabled & PROBE_CPU))
        return;
    thread->account->is_in_lockstep = true;
    notice_lockstep(process);
}

struct lockstep *lockstep_watch_detector(const struct process *process,
                                         const struct thread *thread) {
    bool is_moot = thread->account->is_in_lockstep || thread_uses_perf_events(process, thread);
    return is_moot ? NULL : thread->account->lockstep;
}
