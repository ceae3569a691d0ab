/* Drives error-checking, recursive and robust mutexes and timed waits into their special cases.
 * Every call must return the code that POSIX gives it, and no timed wait may end early. */
#include "../host.h"

#include <sched.h>
#include <stdatomic.h>

#define EXPECT(call, code)                                                 \
    do {                                                                   \
        int got = (call);                                                  \
        CHECK(got == (code), "%s returned %d, not %s", #call, got, #code); \
    } while (0)

static pthread_mutex_t checked, recursive, robust;
static atomic_int holding;

static void init(pthread_mutex_t *mutex, int type, int robustness) {
    pthread_mutexattr_t attr;
    pthread_mutexattr_init(&attr);
    pthread_mutexattr_settype(&attr, type);
    pthread_mutexattr_setrobust(&attr, robustness);
    EXPECT(pthread_mutex_init(mutex, &attr), 0);
}

static struct timespec in_1ms(clockid_t clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    t.tv_nsec += 1000000;
    t.tv_sec += t.tv_nsec / 1000000000;
    t.tv_nsec %= 1000000000;
    return t;
}

static void *outsider(void *arg) {
    struct timespec soon = in_1ms(CLOCK_REALTIME), invalid = {soon.tv_sec + 5, -1};
    EXPECT(pthread_mutex_trylock(&checked), EBUSY);
    EXPECT(pthread_mutex_unlock(&checked), EPERM);
    EXPECT(pthread_mutex_timedlock(&checked, &soon), ETIMEDOUT);
    EXPECT(pthread_mutex_timedlock(&checked, &invalid), EINVAL);
    return arg;
}

static void *die_holding(void *arg) {
    EXPECT(pthread_mutex_lock(&robust), 0);
    holding = 1;
    work(0.001);
    return arg;
}

static void check_errorcheck_and_condvar(void) {
    pthread_cond_t cond;
    pthread_condattr_t attr;
    pthread_condattr_init(&attr);
    pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
    EXPECT(pthread_cond_init(&cond, &attr), 0);
    init(&checked, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED);
    EXPECT(pthread_cond_wait(&cond, &checked), EPERM);
    EXPECT(pthread_mutex_lock(&checked), 0);
    EXPECT(pthread_mutex_lock(&checked), EDEADLK);
    pthread_join(start(outsider, NULL), NULL);

    double began = now();
    struct timespec soon = in_1ms(CLOCK_MONOTONIC);
    int rc;
    do
        rc = pthread_cond_timedwait(&cond, &checked, &soon);
    while (rc == 0);
    EXPECT(rc, ETIMEDOUT);
    CHECK(now() - began > 0.00099, "the timed wait ended early");
    EXPECT(pthread_mutex_unlock(&checked), 0);
    EXPECT(pthread_mutex_destroy(&checked), 0);
    EXPECT(pthread_cond_destroy(&cond), 0);
}

static void check_recursive(void) {
    init(&recursive, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED);
    for (int i = 0; i < 3; i++)
        EXPECT(pthread_mutex_lock(&recursive), 0);
    for (int i = 0; i < 3; i++)
        EXPECT(pthread_mutex_unlock(&recursive), 0);
    EXPECT(pthread_mutex_unlock(&recursive), EPERM);
    EXPECT(pthread_mutex_destroy(&recursive), 0);
}

static void check_robust(int owner_dies_first, int repair) {
    init(&robust, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST);
    holding = 0;
    pthread_t owner = start(die_holding, NULL);
    if (owner_dies_first)
        pthread_join(owner, NULL);
    while (!holding)
        sched_yield();
    EXPECT(pthread_mutex_lock(&robust), EOWNERDEAD);
    if (!owner_dies_first)
        pthread_join(owner, NULL);
    if (repair)
        EXPECT(pthread_mutex_consistent(&robust), 0);
    EXPECT(pthread_mutex_unlock(&robust), 0);
    if (repair) {
        EXPECT(pthread_mutex_lock(&robust), 0);
        EXPECT(pthread_mutex_unlock(&robust), 0);
    } else {
        EXPECT(pthread_mutex_lock(&robust), ENOTRECOVERABLE);
        EXPECT(pthread_mutex_lock(&robust), ENOTRECOVERABLE);
    }
    EXPECT(pthread_mutex_destroy(&robust), 0);
}

int main(void) {
    double end = now() + 1.2;
    for (int i = 0; now() < end; i++) {
        check_errorcheck_and_condvar();
        check_recursive();
        check_robust(i & 1, i & 2);
    }
    puts("ok");
    return 0;
}
