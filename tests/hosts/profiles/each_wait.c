/* The main thread waits in every way, three times each, for a partner that sleeps. */
#include "steps.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <threads.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static mtx_t c11_mutex;
static cnd_t c11_condition;
static struct timespec far;
static atomic_bool partner_is_ready;
static pthread_t partner;

/* Returns once the main thread has been in a futex wait for a while. */
static void let_it_wait(void) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", getpid());
    partner_is_ready = true;
    for (char call[16] = ""; strtol(call, NULL, 10) != SYS_futex; sleep_for(0.01)) {
        FILE *file = fopen(path, "r");
        CHECK(file && fgets(call, sizeof call, file), "%s: %m", path);
        fclose(file);
    }
}

#define PARTNER(name, before, after)            \
    KEEP_NAME static void *name(void *unused) { \
        before;                                 \
        let_it_wait();                          \
        after;                                  \
        return used(NULL);                      \
    }

PARTNER(holds_mutex, pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex))
PARTNER(holds_c11_mutex, mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex))
PARTNER(holds_for_writing, pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock))
PARTNER(holds_for_reading, pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock))
PARTNER(signals, , pthread_cond_signal(&condition))
PARTNER(signals_c11, , cnd_signal(&c11_condition))
PARTNER(posts, , sem_post(&semaphore))
PARTNER(arrives, , pthread_barrier_wait(&barrier))
PARTNER(ends, , )

// clang-format off
#define MUTEX_UNLOCK pthread_mutex_unlock(&mutex)
#define RWLOCK_UNLOCK pthread_rwlock_unlock(&rwlock)
#define WAITS(X) \
    X(mutex, holds_mutex, , pthread_mutex_lock(&mutex), MUTEX_UNLOCK) \
    X(mutex_timed, holds_mutex, , pthread_mutex_timedlock(&mutex, &far), MUTEX_UNLOCK) \
    X(mutex_clock, holds_mutex, , pthread_mutex_clocklock(&mutex, CLOCK_REALTIME, &far), \
      MUTEX_UNLOCK) \
    X(c11_mutex, holds_c11_mutex, , mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex)) \
    X(c11_mutex_timed, holds_c11_mutex, , mtx_timedlock(&c11_mutex, &far), mtx_unlock(&c11_mutex)) \
    X(read, holds_for_writing, , pthread_rwlock_rdlock(&rwlock), RWLOCK_UNLOCK) \
    X(read_timed, holds_for_writing, , pthread_rwlock_timedrdlock(&rwlock, &far), RWLOCK_UNLOCK) \
    X(write, holds_for_reading, , pthread_rwlock_wrlock(&rwlock), RWLOCK_UNLOCK) \
    X(write_clock, holds_for_reading, , pthread_rwlock_clockwrlock(&rwlock, CLOCK_REALTIME, &far), \
      RWLOCK_UNLOCK) \
    X(condition, signals, pthread_mutex_lock(&mutex), pthread_cond_wait(&condition, &mutex), \
      MUTEX_UNLOCK) \
    X(condition_timed, signals, pthread_mutex_lock(&mutex), \
      pthread_cond_timedwait(&condition, &mutex, &far), MUTEX_UNLOCK) \
    X(condition_clock, signals, pthread_mutex_lock(&mutex), \
      pthread_cond_clockwait(&condition, &mutex, CLOCK_REALTIME, &far), MUTEX_UNLOCK) \
    X(c11_condition, signals_c11, mtx_lock(&c11_mutex), cnd_wait(&c11_condition, &c11_mutex), \
      mtx_unlock(&c11_mutex)) \
    X(semaphore, posts, , sem_wait(&semaphore), ) \
    X(semaphore_timed, posts, , sem_timedwait(&semaphore, &far), ) \
    X(barrier, arrives, , pthread_barrier_wait(&barrier), ) \
    X(join, ends, , pthread_join(partner, NULL), partner = 0) \
    X(join_timed, ends, , pthread_timedjoin_np(partner, NULL, &far), partner = 0)
// clang-format on

#define DEFINE(name, body, before, wait, after) \
    KEEP_NAME static double on_##name(void) {   \
        before;                                 \
        double began = now();                   \
        wait;                                   \
        double waited = now() - began;          \
        after;                                  \
        return waited;                          \
    }
WAITS(DEFINE)

static void run(const char *name, double (*waiter)(void), void *(*body)(void *)) {
    double waited = 0;
    for (int round = 0; round < 3; round++) {
        partner_is_ready = false;
        partner = start(body, NULL);
        while (!partner_is_ready)
            sleep_for(0.0002);
        waited += waiter();
        if (partner)
            pthread_join(partner, NULL);
    }
    printf("%s %f\n", name, waited);
}

int main(void) {
    far.tv_sec = time(NULL) + 3600;
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    mtx_init(&c11_mutex, mtx_timed);
    cnd_init(&c11_condition);
#define RUN(name, body, before, wait, after) run("on_" #name, on_##name, body);
    WAITS(RUN)
}
