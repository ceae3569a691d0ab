#include "probes/waits.h"

#include "probes/capture.h"
#include "probes/chance.h"
#include "probes/governor.h"
#include "probes/next.h"
#include "probes/restarts.h"
#include "probes/thread_slots.h"

/* Every wait this long is recorded, until a storm raises the threshold. */
enum { BASE_THRESHOLD_NS = 1000 };

static struct governor wait_governor, hold_governor;
SPARSE static struct site_loads wait_loads, hold_loads;

void waits_record(enum event_type type, uint16_t flags, const void *object, int64_t nanoseconds,
                  int64_t now) {
    struct governor *governor = type == EVENT_HOLD ? &hold_governor : &wait_governor;
    struct site_loads *loads = type == EVENT_HOLD ? &hold_loads : &wait_loads;
    if (nanoseconds <= 0 || self.is_busy)
        return;
    /* The highest threshold that would keep it. Most short waits end here, before any ruling. */
    double reach = (double)nanoseconds / chance_uniform();
    if (reach < BASE_THRESHOLD_NS)
        return;
    struct ruling ruling = governor_rule(governor, loads, now, __builtin_dwarf_cfa(), 0);
    int64_t threshold = (int64_t)BASE_THRESHOLD_NS << ruling.thinning;
    if (reach < (double)threshold)
        return;
    threads_notice();
    struct event event = {type, flags, (uintptr_t)object, (uint64_t)nanoseconds,
                          (uint64_t)threshold};
    double weight = ring_wait_weight(event.amount, event.detail) /
                    ring_wait_weight(event.amount, BASE_THRESHOLD_NS);
    governor_charge(governor, loads, &ruling, now, weight, capture_write(&event, NULL));
}

void waits_end(const void *object, int64_t began) {
    if (!began || !state_ring())
        return;
    int64_t now = kernel_now();
    waits_record(EVENT_WAIT, 0, object, now - began, now);
}

/* A cancellation unwinds straight through this, which holds nothing that needs undoing. */
#define TIMED(object, call)            \
    ({                                 \
        int64_t began = waits_begin(); \
        int result = (call);           \
        waits_end(object, began);      \
        result;                        \
    })

EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    locks_releasing(mutex);
    return TIMED(condition, NEXT(pthread_cond_wait)(condition, mutex));
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  const struct timespec *deadline) {
    locks_releasing(mutex);
    return TIMED(condition, NEXT(pthread_cond_timedwait)(condition, mutex, deadline));
}

EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  clockid_t clock, const struct timespec *deadline) {
    locks_releasing(mutex);
    return TIMED(condition, NEXT(pthread_cond_clockwait)(condition, mutex, clock, deadline));
}

EXPORT int cnd_wait(cnd_t *condition, mtx_t *mutex) {
    locks_releasing(mutex);
    return TIMED(condition, NEXT(cnd_wait)(condition, mutex));
}

EXPORT int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline) {
    locks_releasing(mutex);
    return TIMED(condition, NEXT(cnd_timedwait)(condition, mutex, deadline));
}

EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier) {
    return TIMED(barrier, NEXT(pthread_barrier_wait)(barrier));
}

static bool is_posted(sem_t *semaphore) {
    int value = 0;
    return sem_getvalue(semaphore, &value) == 0 && value > 0;
}

/* A semaphore that looked free may still make us wait, if another thread takes it first. */
static int end_semaphore_wait(sem_t *semaphore, bool was_posted, int64_t began, int result) {
    enum { CERTAIN_WAIT_NS = 5000 };
    if (began && state_ring() && (!was_posted || kernel_now() - began > CERTAIN_WAIT_NS))
        waits_end(semaphore, began);
    return result;
}

#define SEMAPHORE_WAIT(semaphore, call)                         \
    ({                                                          \
        bool was_posted = is_posted(semaphore);                 \
        int64_t began = waits_begin();                          \
        end_semaphore_wait(semaphore, was_posted, began, call); \
    })

EXPORT int sem_wait(sem_t *semaphore) {
    return SEMAPHORE_WAIT(semaphore, NEXT(sem_wait)(semaphore));
}

EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
    return SEMAPHORE_WAIT(semaphore, RESTARTING(NEXT(sem_timedwait)(semaphore, deadline)));
}

EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline) {
    return SEMAPHORE_WAIT(semaphore, RESTARTING(NEXT(sem_clockwait)(semaphore, clock, deadline)));
}

EXPORT int pthread_join(pthread_t thread, void **value) {
    return TIMED(NULL, NEXT(pthread_join)(thread, value));
}

EXPORT int pthread_timedjoin_np(pthread_t thread, void **value, const struct timespec *deadline) {
    return TIMED(NULL, NEXT(pthread_timedjoin_np)(thread, value, deadline));
}

EXPORT int pthread_clockjoin_np(pthread_t thread, void **value, clockid_t clock,
                                const struct timespec *deadline) {
    return TIMED(NULL, NEXT(pthread_clockjoin_np)(thread, value, clock, deadline));
}

EXPORT int thrd_join(thrd_t thread, int *value) {
    return TIMED(NULL, NEXT(thrd_join)(thread, value));
}
