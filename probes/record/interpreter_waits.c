#include "probes/record/interpreter_waits.h"

#include "probes/libc/real.h"
#include "probes/record/lock_accounts.h"
#include "probes/record/loops.h"
#include "probes/record/waits.h"

const void *_Atomic interpreter_waits_mutex;
/* The mutex guards this. Its address also names the lock's account. */
static const int *is_held;

static void learn(const void *condition, const void *mutex) {
    const struct ring_header *ring = state_ring();
    struct interpreter_lock lock = ring ? ring->interpreter_lock : (struct interpreter_lock){0};
    if ((uintptr_t)condition == lock.start + lock.condition &&
        (uintptr_t)mutex == lock.start + lock.mutex) {
        is_held = (const int *)(lock.start + lock.flag);
        interpreter_waits_mutex = mutex;
    }
}

void interpreter_waits_begin(const void *condition, const void *mutex) {
    if (mutex != interpreter_waits_mutex)
        learn(condition, mutex);
    /* Until the collector told us, this looked like a pool's wait for work. */
    loops_disown(condition);
    int64_t now = waits_begin();
    self.interpreter_wait_began = now ? self.interpreter_wait_began ?: now : 0;
    if (now && mutex == interpreter_waits_mutex)
        lock_account_enter(is_held, LOCK_MARK_UNKNOWN, now);
}

/* A waiter wakes every few milliseconds to ask for the lock, and it is all one wait. */
int interpreter_waits_end(const void *condition, const void *mutex, int result) {
    int64_t began = self.interpreter_wait_began;
    if (!began || probes_disabled)
        return result;
    bool is_for_flag = mutex == interpreter_waits_mutex, goes_on = is_for_flag && *is_held;
    if (is_for_flag)
        lock_account_leave(kernel_now(), !goes_on);
    if (!goes_on) {
        self.interpreter_wait_began = 0;
        waits_end(EVENT_ON_LOCK, condition, began);
    }
    return result;
}

/* The stack is copied after the unlock, so that the next holder need not wait for that. */
int interpreter_waits_unlock(pthread_mutex_t *mutex) {
    self.interpreter_wait_began = 0; /* The probes may have gone off in the middle of a wait. */
    struct lock_account *account = lock_account_find(is_held);
    if (!account || !account->balance || *is_held || probes_disabled)
        return REAL(pthread_mutex_unlock)(mutex);
    int64_t now = kernel_now(), owed = lock_account_release(account, LOCK_MARK_UNKNOWN, now);
    int result = REAL(pthread_mutex_unlock)(mutex);
    if (state_probe_is_on(PROBE_LOCKS))
        waits_record(EVENT_HOLD, EVENT_ON_LOCK, mutex, owed, now);
    return result;
}
