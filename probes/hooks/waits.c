/* Hooks on waits for barriers, semaphores and threads. */
#include "probes/record/waits.h"
#include "probes/hooks/restarts.h"
#include "probes/libc/real.h"
#include "probes/record/loops.h"

EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier) {
    int64_t began = waits_begin_on(barrier);
    int result = REAL(pthread_barrier_wait)(barrier);
    waits_end(EVENT_ON_BARRIER, barrier, began);
    return result;
}

static bool is_posted(sem_t *semaphore) {
    int value = 0;
    return sem_getvalue(semaphore, &value) == 0 && value > 0;
}

/* A semaphore that looked free may still make us wait, if another thread takes it first. */
static int end_semaphore_wait(sem_t *semaphore, bool was_posted, int64_t began, int result) {
    enum { CERTAIN_WAIT_NS = 5000 };
    if (began && state_ring() && (!was_posted || kernel_now() - began > CERTAIN_WAIT_NS))
        waits_end(EVENT_ON_SEMAPHORE, semaphore, began);
    return result;
}

#define SEMAPHORE_WAIT(semaphore, call)                                         \
    ({                                                                          \
        bool was_posted = is_posted(semaphore);                                 \
        int64_t began = was_posted ? waits_begin() : waits_begin_on(semaphore); \
        end_semaphore_wait(semaphore, was_posted, began, call);                 \
    })

#define FOR_A_POST(semaphore, call)                                       \
    WAITING(((struct wait){WAIT_POOL, .object = (uintptr_t)(semaphore)}), \
            SEMAPHORE_WAIT(semaphore, call))

EXPORT int sem_wait(sem_t *semaphore) {
    return FOR_A_POST(semaphore, REAL(sem_wait)(semaphore));
}

EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
    return FOR_A_POST(semaphore, RESTARTING(REAL(sem_timedwait)(semaphore, deadline)));
}

EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline) {
    return FOR_A_POST(semaphore, RESTARTING(REAL(sem_clockwait)(semaphore, clock, deadline)));
}

EXPORT int pthread_join(pthread_t thread, void **value) {
    return TIMED(NULL, REAL(pthread_join)(thread, value));
}

EXPORT int pthread_timedjoin_np(pthread_t thread, void **value, const struct timespec *deadline) {
    return TIMED(NULL, REAL(pthread_timedjoin_np)(thread, value, deadline));
}

EXPORT int pthread_clockjoin_np(pthread_t thread, void **value, clockid_t clock,
                                const struct timespec *deadline) {
    return TIMED(NULL, REAL(pthread_clockjoin_np)(thread, value, clock, deadline));
}

EXPORT int thrd_join(thrd_t thread, int *value) {
    return TIMED(NULL, REAL(thrd_join)(thread, value));
}
