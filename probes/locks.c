/* Hooks on mutexes and rwlocks. A waiter is timed at its own stack; a holder is charged, when it
 * unlocks, the time that it held the lock times the threads that waited meanwhile. */
#include "probes/next.h"
#include "probes/waits.h"

#include <errno.h>

enum {
    /* A peek at the lock word misses waits that begin just after it, which under heavy contention
     * are many. So after a wait, a thread tries the lock first for this many calls. */
    WARY_CALLS = 4096,
    LEDGER_COUNT = 1024,
    LEDGER_PROBES = 4,
    WAITER_BITS = 16,
};

/* The low bits of `account` count the waiters, W. The rest hold S, to which a waiter subtracts the
 * time when it comes and adds the time when it goes. So W * now + S is the waiting not yet charged
 * to a holder, and one atomic addition keeps both in step. */
struct ledger {
    const void *_Atomic lock;
    _Atomic uint64_t account;
};

SPARSE static struct ledger ledgers[LEDGER_COUNT];

static uint64_t waiters_of(uint64_t account) {
    return account & ((1 << WAITER_BITS) - 1);
}

static struct ledger *ledger_at(const void *lock, unsigned probe) {
    return &ledgers[(((uintptr_t)lock * 0x9e3779b97f4a7c15u >> 40) + probe) % LEDGER_COUNT];
}

static struct ledger *find_ledger(const void *lock) {
    for (unsigned probe = 0; probe < LEDGER_PROBES; probe++) {
        const void *owner =
            atomic_load_explicit(&ledger_at(lock, probe)->lock, memory_order_relaxed);
        if (owner == lock || !owner)
            return owner ? ledger_at(lock, probe) : NULL;
    }
    return NULL;
}

/* Takes an unused ledger, or else one that has no waiters now. */
static struct ledger *open_ledger(const void *lock) {
    struct ledger *ledger = find_ledger(lock);
    for (unsigned attempt = 0; !ledger && attempt < 2 * LEDGER_PROBES; attempt++) {
        struct ledger *candidate = ledger_at(lock, attempt % LEDGER_PROBES);
        const void *owner = candidate->lock;
        uint64_t account = candidate->account;
        bool is_available = attempt < LEDGER_PROBES ? !owner : !waiters_of(account);
        if (is_available && atomic_compare_exchange_strong(&candidate->lock, &owner, lock)) {
            atomic_compare_exchange_strong(&candidate->account, &account, 0);
            owner = lock;
        }
        ledger = owner == lock ? candidate : NULL;
    }
    return ledger;
}

/* Returns the waiting not yet charged, and starts afresh. */
static int64_t settle(struct ledger *ledger, int64_t now) {
    uint64_t account = ledger->account, owed;
    do
        owed = ((account >> WAITER_BITS) + waiters_of(account) * (uint64_t)now) << WAITER_BITS;
    while ((int64_t)owed > 0 &&
           !atomic_compare_exchange_weak(&ledger->account, &account, account - owed));
    return (int64_t)owed >> WAITER_BITS;
}

void locks_releasing(const void *lock) {
    struct ledger *ledger = find_ledger(lock);
    if (!ledger || !waiters_of(ledger->account) || !state_probe_is_on(PROBE_LOCKS))
        return;
    int64_t now = kernel_now();
    self.wariness = WARY_CALLS;
    waits_record(EVENT_HOLD, 0, lock, settle(ledger, now), now);
}

struct wait {
    int64_t began;
    struct ledger *ledger;
};

static struct wait begin_wait(const void *lock) {
    struct wait wait = {.began = waits_begin()};
    if (wait.began && (wait.ledger = open_ledger(lock)))
        wait.ledger->account += 1 - ((uint64_t)wait.began << WAITER_BITS);
    return wait;
}

static int end_wait(const void *lock, struct wait wait, int result) {
    if (!wait.began || muted)
        return result;
    int64_t now = kernel_now();
    self.wariness = WARY_CALLS;
    if (wait.ledger)
        wait.ledger->account += ((uint64_t)now << WAITER_BITS) - 1;
    /* Since the last unlock nobody has held the lock, so nobody is to blame for that time. */
    if (wait.ledger && result == 0)
        settle(wait.ledger, now);
    if (result != EDEADLK && result != EINVAL)
        waits_record(EVENT_WAIT, EVENT_ON_LOCK, lock, now - wait.began, now);
    return result;
}

#define CONTENDED(lock, call)                \
    ({                                       \
        struct wait wait = begin_wait(lock); \
        end_wait(lock, wait, call);          \
    })

static int lock_word(const void *mutex) {
    return __atomic_load_n(&((const pthread_mutex_t *)mutex)->__data.__lock, __ATOMIC_RELAXED);
}

static bool looks_free(const void *mutex) {
    return LIKELY(((uint32_t)lock_word(mutex) | self.wariness) == 0);
}

/* Trying a robust or priority mutex is not quite like locking it, so those are only peeked at. */
static bool is_ordinary(const void *mutex) {
    enum { SPECIAL_KINDS = 16 | 32 | 64 };
    return !(((const pthread_mutex_t *)mutex)->__data.__kind & SPECIAL_KINDS);
}

enum attempt { ATTEMPT_TAKEN, ATTEMPT_NO_WAIT, ATTEMPT_MUST_WAIT };

static enum attempt attempt(void *mutex) {
    self.wariness -= self.wariness > 0;
    if (!state_probe_is_on(PROBE_LOCKS))
        return ATTEMPT_NO_WAIT;
    if (is_ordinary(mutex))
        return NEXT(pthread_mutex_trylock)(mutex) == 0 ? ATTEMPT_TAKEN : ATTEMPT_MUST_WAIT;
    return lock_word(mutex) && (lock_word(mutex) & 0x3fffffff) != self.tid ? ATTEMPT_MUST_WAIT
                                                                           : ATTEMPT_NO_WAIT;
}

/* Success is 0 for C11's functions too. */
#define LOCK_MUTEX(mutex, call)                                \
    ({                                                         \
        enum attempt outcome = attempt(mutex);                 \
        outcome == ATTEMPT_TAKEN     ? 0                       \
        : outcome == ATTEMPT_NO_WAIT ? (call)                  \
                                     : CONTENDED(mutex, call); \
    })

__attribute__((noinline)) static int lock_slowly(pthread_mutex_t *mutex) {
    return LOCK_MUTEX(mutex, NEXT(pthread_mutex_lock)(mutex));
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
    return looks_free(mutex) && LIKELY(next.pthread_mutex_lock) ? next.pthread_mutex_lock(mutex)
                                                                : lock_slowly(mutex);
}

__attribute__((noinline)) static int unlock_slowly(pthread_mutex_t *mutex) {
    locks_releasing(mutex);
    return NEXT(pthread_mutex_unlock)(mutex);
}

/* glibc's lock word is 1 while held with nobody waiting. */
EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    bool is_quiet = ((uint32_t)(lock_word(mutex) - 1) | self.wariness) == 0;
    return LIKELY(is_quiet && next.pthread_mutex_unlock) ? next.pthread_mutex_unlock(mutex)
                                                         : unlock_slowly(mutex);
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline) {
    return LOCK_MUTEX(mutex, NEXT(pthread_mutex_timedlock)(mutex, deadline));
}

static bool is_waitable(clockid_t clock) {
    return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                   const struct timespec *deadline) {
    if (!is_waitable(clock))
        return NEXT(pthread_mutex_clocklock)(mutex, clock, deadline);
    return LOCK_MUTEX(mutex, NEXT(pthread_mutex_clocklock)(mutex, clock, deadline));
}

EXPORT int mtx_lock(mtx_t *mutex) {
    return looks_free(mutex) ? NEXT(mtx_lock)(mutex) : LOCK_MUTEX(mutex, NEXT(mtx_lock)(mutex));
}

EXPORT int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline) {
    return LOCK_MUTEX(mutex, NEXT(mtx_timedlock)(mutex, deadline));
}

EXPORT int mtx_unlock(mtx_t *mutex) {
    locks_releasing(mutex);
    return NEXT(mtx_unlock)(mutex);
}

/* An rwlock refuses a bad deadline or clock even when it is free, which a try would hide. */
static bool is_valid(clockid_t clock, const struct timespec *deadline) {
    return is_waitable(clock) && deadline->tv_nsec >= 0 && deadline->tv_nsec < 1000 * MS;
}

#define LOCK_RWLOCK(lock, may_try, try, call)               \
    (!(may_try) || !state_probe_is_on(PROBE_LOCKS) ? (call) \
     : NEXT(try)(lock) == 0                        ? 0      \
                                                   : CONTENDED(lock, call))

#define RWLOCK_HOOKS(kind)                                                                     \
    EXPORT int pthread_rwlock_##kind(pthread_rwlock_t *lock) {                                 \
        return LOCK_RWLOCK(lock, true, pthread_rwlock_try##kind,                               \
                           NEXT(pthread_rwlock_##kind)(lock));                                 \
    }                                                                                          \
    EXPORT int pthread_rwlock_timed##kind(pthread_rwlock_t *lock,                              \
                                          const struct timespec *deadline) {                   \
        return LOCK_RWLOCK(lock, is_valid(CLOCK_REALTIME, deadline), pthread_rwlock_try##kind, \
                           NEXT(pthread_rwlock_timed##kind)(lock, deadline));                  \
    }                                                                                          \
    EXPORT int pthread_rwlock_clock##kind(pthread_rwlock_t *lock, clockid_t clock,             \
                                          const struct timespec *deadline) {                   \
        return LOCK_RWLOCK(lock, is_valid(clock, deadline), pthread_rwlock_try##kind,          \
                           NEXT(pthread_rwlock_clock##kind)(lock, clock, deadline));           \
    }

RWLOCK_HOOKS(rdlock)
RWLOCK_HOOKS(wrlock)

EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock) {
    locks_releasing(lock);
    return NEXT(pthread_rwlock_unlock)(lock);
}
