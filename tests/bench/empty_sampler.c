/* The floor for any preloaded profiler of CPU, heap and locks: it decides when to sample as proftop
 * does, but reads no stack, keeps nothing, and has no collector. */
#include "next_hooked.h"

#include <signal.h>
#include <stdint.h>
#include <time.h>

enum { HEAP_RATE = 512 * 1024, SAMPLE_NS = 1000000000 / 99 };

static __thread size_t countdown __attribute__((tls_model("initial-exec")));
static volatile uint8_t sampled[65536];
static volatile unsigned contentions;

static volatile uint8_t *mark_of(const void *block) {
    return &sampled[(uintptr_t)block >> 4 & 0xffff];
}

__attribute__((noinline)) static void *sample(size_t size) {
    static uint32_t chance;
    chance = chance * 1664525 + 1013904223;
    countdown = (chance >> 12) % (2 * HEAP_RATE);
    void *block = next_malloc(size);
    *mark_of(block) = 1;
    return block;
}

void *malloc(size_t size) {
    if (__builtin_expect(size >= countdown, 0))
        return sample(size);
    countdown -= size;
    return next_malloc(size);
}

void free(void *block) {
    if (__builtin_expect(*mark_of(block), 0))
        *mark_of(block) = 0;
    next_free(block);
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    if (__builtin_expect(mutex->__data.__lock, 0))
        contentions++;
    return next_pthread_mutex_lock(mutex);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    if (__builtin_expect(mutex->__data.__lock != 1, 0))
        contentions++;
    return next_pthread_mutex_unlock(mutex);
}

static void on_timer(int number) {}

__attribute__((constructor)) static void start_timer(void) {
    timer_t timer;
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    if (timer_create(CLOCK_THREAD_CPUTIME_ID,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG},
                     &timer) != 0)
        abort();
    timer_settime(timer, 0, &(struct itimerspec){{0, SAMPLE_NS}, {0, SAMPLE_NS}}, NULL);
}
