/* System calls and the clock. All safe in a signal handler, and errno is left alone. */
#pragma once

#include "probes/cpu/cpu.h"

#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#define EXPORT __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
/* Keeps a large table apart, so that the small variables share a page: each page that a short
 * command touches costs it as much as ten system calls. */
#define SPARSE __attribute__((section(".bss.sparse")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define LENGTH_OF(table) (sizeof(table) / sizeof((table)[0]))

/* A seccomp filter can apply to all threads at once, so its hook first waits out our calls. A call
 * increments the count and then reads the flag; the hook sets the flag and then reads the count.
 * All four are sequentially consistent, so at least one side sees the other. */
extern _Atomic bool kernel_calls_blocked HIDDEN;
extern _Atomic int kernel_calls_under_way HIDDEN;

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f) {
    kernel_calls_under_way++;
    long result = kernel_calls_blocked ? -ENOSYS : cpu_syscall(number, a, b, c, d, e, f);
    kernel_calls_under_way--;
    return result;
}

#define KERNEL_CALL(function, number, a, b, c, d, e, f, ...) \
    function(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* kernel(SYS_close, fd) returns a negated error number on failure. A call that may run after the
 * start must be listed in seccomp/system_calls.c. */
#define kernel(...) KERNEL_CALL(kernel_call, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
/* For a call that does not return, or that must be made even when calls are blocked. */
#define kernel_unchecked(...) KERNEL_CALL(cpu_syscall, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
/* For a call that processors spell differently: kernel_named(CPU_UNLINK(path)). */
#define kernel_named(...) KERNEL_NAMED(__VA_ARGS__)
#define KERNEL_NAMED(name, ...) kernel(SYS_##name, __VA_ARGS__)

#define MS INT64_C(1000000)

/* Set once the host has made cpu_counter fault (PR_SET_TSC). */
extern _Atomic bool kernel_tsc_faults HIDDEN;

/* libc's own clock_gettime. The host's may be a mock that counts its calls, or that takes a lock.
 */
extern __typeof__(clock_gettime) *kernel_read_clock HIDDEN;

static inline int64_t kernel_cpu_time(clockid_t clock) {
    struct timespec time = {0};
    kernel(SYS_clock_gettime, clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline int64_t kernel_now(void) {
    struct timespec time;
    /* The vDSO reads that counter. */
    if (!LIKELY(!atomic_load_explicit(&kernel_tsc_faults, memory_order_relaxed)))
        return kernel_cpu_time(CLOCK_MONOTONIC);
    kernel_read_clock(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline struct timespec kernel_timespec(int64_t nanoseconds) {
    return (struct timespec){nanoseconds / (1000 * MS), nanoseconds % (1000 * MS)};
}

static inline void kernel_sleep(int64_t nanoseconds) {
    struct timespec time = kernel_timespec(nanoseconds);
    kernel(SYS_nanosleep, &time, NULL);
}

/* Samples come by the signal that glibc reserves for setuid across threads. glibc lets no program
 * handle, block, ignore or wait for it, so every signal that a program can use stays its own. */
enum { CANCEL_SIGNAL = __SIGRTMIN, SAMPLE_SIGNAL = __SIGRTMIN + 1 };

static inline uint64_t signal_bit(int number) {
    return UINT64_C(1) << (number - 1);
}

/* The kernel's struct sigaction, which is not libc's. */
struct kernel_action {
    void *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static inline long kernel_sigaction(int number, const struct kernel_action *action,
                                    struct kernel_action *old) {
    return kernel(SYS_rt_sigaction, number, action, old, sizeof action->mask);
}

/* Returns NULL on failure. */
static inline void *kernel_map(void *address, size_t size, int protection, int flags, int fd) {
    long result = kernel(SYS_mmap, address, size, protection, flags, fd, 0);
    return result < 0 ? NULL : (void *)result;
}

/* Zeroed memory that is not the host's allocator's. Returns NULL on failure. */
static inline void *kernel_allocate(size_t size) {
    return kernel_map(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}
