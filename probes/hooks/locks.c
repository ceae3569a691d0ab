/* Hooks on mutexes, rwlocks and condition variables. A waiter is timed at its own stack. A holder
 * is charged, when it unlocks, the time that it held the lock times the threads that waited. */
#include "probes/libc/real.h"
#include "probes/record/interpreter_waits.h"
#include "probes/record/lock_accounts.h"
#include "probes/record/loops.h"
#include "probes/record/waits.h"

enum {
    /* Reading the lock word misses waits that begin just after it, which under heavy contention are
       many. So after a wait, a thread uses trylock first for this many calls. */
    SLOW_LOCK_CALLS = 4096,
};

/* Bits of glibc's kinds of mutex. */
enum { KIND_ROBUST = 16, KIND_INHERITS = 32, KIND_PROTECTS = 64 };

static int lock_word(const void *mutex) {
    return __atomic_load_n(&((const pthread_mutex_t *)mutex)->__data.__lock, __ATOMIC_RELAXED);
}

static int kind_of(const void *mutex) {
    return ((const pthread_mutex_t *)mutex)->__data.__kind;
}

/* glibc marks waiters with 2 in the lock word, or FUTEX_WAITERS where it holds the owner's id. */
static enum lock_mark mark_of(const void *mutex) {
    int word = lock_word(mutex);
    bool is_marked = kind_of(mutex) & (KIND_ROBUST | KIND_INHERITS) ? word < 0 : word & 2;
    return is_marked ? LOCK_MARKED : LOCK_UNMARKED;
}

/* The account is cleared even with the probe off, or a later holder would be charged for this. */
__attribute__((noinline)) static void charge_holder(const void *lock, struct lock_account *account,
                                                    enum lock_mark mark) {
    if (probes_disabled)
        return;
    int64_t now = kernel_now(), owed = lock_account_release(account, mark, now);
    if (!state_probe_is_on(PROBE_LOCKS))
        return;
    self.slow_lock_calls = SLOW_LOCK_CALLS;
    waits_record(EVENT_HOLD, EVENT_ON_LOCK, lock, owed, now);
}

static void before_unlock(const void *lock) {
    struct lock_account *account = lock_account_find(lock);
    if (account && account->balance)
        charge_holder(lock, account, mark_of(lock));
}

/* Returns the time, or 0 with the probe off. Inlined, it would cost uncontended calls registers. */
__attribute__((noinline)) static int64_t begin_wait(const void *lock, enum lock_mark mark) {
    int64_t began = waits_begin_on(lock);
    if (began)
        lock_account_enter(lock, mark, began);
    return began;
}

static int end_wait(const void *lock, int64_t began, int result) {
    if (!began || probes_disabled)
        return result;
    int64_t now = kernel_now();
    self.slow_lock_calls = SLOW_LOCK_CALLS;
    lock_account_leave(now, result == 0 || result == EOWNERDEAD);
    if (result != EDEADLK && result != EINVAL)
        waits_record(EVENT_WAIT, EVENT_ON_LOCK, lock, now - began, now);
    return result;
}

#define CONTENDED(lock, mark, call)             \
    ({                                          \
        int64_t began = begin_wait(lock, mark); \
        end_wait(lock, began, call);            \
    })

static bool looks_free(const void *mutex) {
    return LIKELY(((uint32_t)lock_word(mutex) | self.slow_lock_calls) == 0);
}

/* trylock has side effects on a robust or priority mutex, so only its lock word is read. */
static bool is_ordinary(const void *mutex) {
    return !(kind_of(mutex) & (KIND_ROBUST | KIND_INHERITS | KIND_PROTECTS));
}

enum attempt { ATTEMPT_TAKEN, ATTEMPT_NO_WAIT, ATTEMPT_MUST_WAIT };

static enum attempt attempt(void *mutex) {
    self.slow_lock_calls -= self.slow_lock_calls > 0;
    if (!state_probe_is_on(PROBE_LOCKS))
        return ATTEMPT_NO_WAIT;
    if (is_ordinary(mutex))
        return REAL(pthread_mutex_trylock)(mutex) == 0 ? ATTEMPT_TAKEN : ATTEMPT_MUST_WAIT;
    return lock_word(mutex) && (lock_word(mutex) & 0x3fffffff) != self.tid ? ATTEMPT_MUST_WAIT
                                                                           : ATTEMPT_NO_WAIT;
}

/* Success is 0 for C11's functions too. */
#define LOCK_MUTEX(mutex, call)                                                \
    ({                                                                         \
        enum attempt outcome = attempt(mutex);                                 \
        outcome == ATTEMPT_TAKEN     ? 0                                       \
        : outcome == ATTEMPT_NO_WAIT ? (call)                                  \
                                     : CONTENDED(mutex, mark_of(mutex), call); \
    })

static int lock_slowly(pthread_mutex_t *mutex), unlock_slowly(pthread_mutex_t *mutex);

/* Never NULL, which spares the fast paths a test. The slow ones put the real functions there. */
static int (*forward_lock)(pthread_mutex_t *mutex) = lock_slowly;
static int (*forward_unlock)(pthread_mutex_t *mutex) = unlock_slowly;

__attribute__((noinline)) static int lock_slowly(pthread_mutex_t *mutex) {
    if (forward_lock == lock_slowly)
        forward_lock = REAL(pthread_mutex_lock);
    return LOCK_MUTEX(mutex, REAL(pthread_mutex_lock)(mutex));
}

__attribute__((noinline)) static int lock_queue(pthread_mutex_t *mutex, uintptr_t frame,
                                                uintptr_t caller) {
    loops_before_queue_lock(frame, caller);
    return looks_free(mutex) ? REAL(pthread_mutex_lock)(mutex) : lock_slowly(mutex);
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
    if (!LIKELY(!loops_is_queue(mutex)))
        return lock_queue(mutex, (uintptr_t)__builtin_dwarf_cfa(),
                          (uintptr_t)__builtin_return_address(0));
    return LIKELY(looks_free(mutex)) ? forward_lock(mutex) : lock_slowly(mutex);
}

__attribute__((noinline)) static int unlock_slowly(pthread_mutex_t *mutex) {
    if (forward_unlock == unlock_slowly)
        forward_unlock = REAL(pthread_mutex_unlock);
    before_unlock(mutex);
    return mutex == interpreter_waits_mutex ? interpreter_waits_unlock(mutex)
                                            : REAL(pthread_mutex_unlock)(mutex);
}

/* glibc's lock word is 1 while held with nobody waiting. */
EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    bool is_quiet = ((uint32_t)(lock_word(mutex) - 1) | self.slow_lock_calls) == 0;
    return LIKELY(is_quiet) && LIKELY(mutex != interpreter_waits_mutex) ? forward_unlock(mutex)
                                                                        : unlock_slowly(mutex);
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline) {
    return LOCK_MUTEX(mutex, REAL(pthread_mutex_timedlock)(mutex, deadline));
}

static bool is_waitable(clockid_t clock) {
    return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                   const struct timespec *deadline) {
    if (!is_waitable(clock))
        return REAL(pthread_mutex_clocklock)(mutex, clock, deadline);
    return LOCK_MUTEX(mutex, REAL(pthread_mutex_clocklock)(mutex, clock, deadline));
}

EXPORT int mtx_lock(mtx_t *mutex) {
    if (loops_is_queue(mutex))
        loops_before_queue_lock((uintptr_t)__builtin_dwarf_cfa(),
                                (uintptr_t)__builtin_return_address(0));
    return looks_free(mutex) ? REAL(mtx_lock)(mutex) : LOCK_MUTEX(mutex, REAL(mtx_lock)(mutex));
}

EXPORT int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline) {
    return LOCK_MUTEX(mutex, REAL(mtx_timedlock)(mutex, deadline));
}

EXPORT int mtx_unlock(mtx_t *mutex) {
    before_unlock(mutex);
    return REAL(mtx_unlock)(mutex);
}

/* An rwlock refuses a bad deadline or clock even when it is free, which trylock would hide. */
static bool is_valid(clockid_t clock, const struct timespec *deadline) {
    return is_waitable(clock) && deadline->tv_nsec >= 0 && deadline->tv_nsec < 1000 * MS;
}

#define LOCK_RWLOCK(lock, may_try, try, call)               \
    (!(may_try) || !state_probe_is_on(PROBE_LOCKS) ? (call) \
     : REAL(try)(lock) == 0                        ? 0      \
                                                   : CONTENDED(lock, LOCK_MARK_UNKNOWN, call))

#define RWLOCK_HOOKS(kind)                                                                     \
    EXPORT int pthread_rwlock_##kind(pthread_rwlock_t *lock) {                                 \
        return LOCK_RWLOCK(lock, true, pthread_rwlock_try##kind,                               \
                           REAL(pthread_rwlock_##kind)(lock));                                 \
    }                                                                                          \
    EXPORT int pthread_rwlock_timed##kind(pthread_rwlock_t *lock,                              \
                                          const struct timespec *deadline) {                   \
        return LOCK_RWLOCK(lock, is_valid(CLOCK_REALTIME, deadline), pthread_rwlock_try##kind, \
                           REAL(pthread_rwlock_timed##kind)(lock, deadline));                  \
    }                                                                                          \
    EXPORT int pthread_rwlock_clock##kind(pthread_rwlock_t *lock, clockid_t clock,             \
                                          const struct timespec *deadline) {                   \
        return LOCK_RWLOCK(lock, is_valid(clock, deadline), pthread_rwlock_try##kind,          \
                           REAL(pthread_rwlock_clock##kind)(lock, clock, deadline));           \
    }

RWLOCK_HOOKS(rdlock)
RWLOCK_HOOKS(wrlock)

EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock) {
    struct lock_account *account = lock_account_find(lock);
    if (account && account->balance)
        charge_holder(lock, account, LOCK_MARK_UNKNOWN);
    return REAL(pthread_rwlock_unlock)(lock);
}

/* A wait on a condition variable releases its mutex. */
#define CONDITION_HOOK(name, arguments, ...)                                            \
    EXPORT int name(__VA_ARGS__) {                                                      \
        before_unlock(mutex);                                                           \
        if (interpreter_waits_include(condition)) {                                     \
            interpreter_waits_begin(condition, mutex);                                  \
            return interpreter_waits_end(condition, mutex, REAL(name) arguments);       \
        }                                                                               \
        struct wait wait = {WAIT_POOL, .object = (uintptr_t)condition, .mutex = mutex}; \
        return WAITING(wait, TIMED(condition, REAL(name) arguments));                   \
    }

CONDITION_HOOK(pthread_cond_wait, (condition, mutex), pthread_cond_t *condition,
               pthread_mutex_t *mutex)
CONDITION_HOOK(pthread_cond_timedwait, (condition, mutex, deadline), pthread_cond_t *condition,
               pthread_mutex_t *mutex, const struct timespec *deadline)
CONDITION_HOOK(pthread_cond_clockwait, (condition, mutex, clock, deadline),
               pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
               const struct timespec *deadline)
CONDITION_HOOK(cnd_wait, (condition, mutex), cnd_t *condition, mtx_t *mutex)
CONDITION_HOOK(cnd_timedwait, (condition, mutex, deadline), cnd_t *condition, mtx_t *mutex,
               const struct timespec *deadline)
