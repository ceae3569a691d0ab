/* The floor for any preloaded profiler of CPU, heap and locks: it decides when to sample as proftop
 * does, but keeps nothing and has no collector. With COPY_STACKS set, it also has the kernel copy
 * each sample's stack, which is the one way to read it that cannot fault. */
#include "next_hooked.h"

#include <signal.h>
#include <stdint.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { HEAP_RATE = 512 * 1024, SAMPLE_NS = 1000000000 / 99 };

static __thread size_t countdown __attribute__((tls_model("initial-exec")));
static volatile uint64_t sampled[1024];
static volatile unsigned contentions;
static pid_t copied_pid;

extern void *__libc_stack_end;

static volatile uint64_t *marks_near(const void *block) {
    return &sampled[(uintptr_t)block >> 10 & 1023];
}

static unsigned bit_of(const void *block) {
    return (uintptr_t)block >> 4 & 63;
}

/* Only the first thread's, which does a server's work. */
static void copy_stack(void) {
    static char copy[65536];
    uintptr_t pointer = (uintptr_t)__builtin_frame_address(0);
    size_t size = (uintptr_t)__libc_stack_end - pointer;
    if (copied_pid && size <= sizeof copy &&
        process_vm_readv(copied_pid, &(struct iovec){copy, size}, 1,
                         &(struct iovec){(void *)pointer, size}, 1, 0) < 0)
        abort();
}

__attribute__((noinline)) static void *sample(void *block) {
    static uint32_t chance;
    chance = chance * 1664525 + 1013904223;
    countdown = (chance >> 12) % (2 * HEAP_RATE);
    *marks_near(block) |= UINT64_C(1) << bit_of(block);
    copy_stack();
    return block;
}

__attribute__((noinline)) static void *malloc_sampled(size_t size) {
    return sample(next_malloc(size));
}

void *malloc(size_t size) {
    if (__builtin_expect(size >= countdown, 0))
        return malloc_sampled(size);
    countdown -= size;
    return next_malloc(size);
}

/* Most of nginx's bytes come from here. */
int posix_memalign(void **block, size_t alignment, size_t size) {
    static __typeof__(posix_memalign) *next;
    if (!next)
        next = dlsym(RTLD_NEXT, "posix_memalign");
    if (__builtin_expect(size < countdown, 1)) {
        countdown -= size;
        return next(block, alignment, size);
    }
    int result = next(block, alignment, size);
    sample(*block);
    return result;
}

void free(void *block) {
    if (__builtin_expect(*marks_near(block) >> bit_of(block) & 1, 0))
        *marks_near(block) &= ~(UINT64_C(1) << bit_of(block));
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

static void on_timer(int number) {
    copy_stack();
}

__attribute__((constructor)) static void start_timer(void) {
    timer_t timer;
    copied_pid = getenv("COPY_STACKS") ? getpid() : 0;
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    if (timer_create(CLOCK_THREAD_CPUTIME_ID,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG},
                     &timer) != 0)
        abort();
    timer_settime(timer, 0, &(struct itimerspec){{0, SAMPLE_NS}, {0, SAMPLE_NS}}, NULL);
}
