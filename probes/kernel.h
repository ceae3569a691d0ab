/* System calls and the clock. All safe in a signal handler, and errno is left alone. */
#pragma once

#include "probes/x86_64.h"

#include <sys/syscall.h>
#include <time.h>

/* A filter can reach every thread at once, so it must wait until none is about to make a call of
 * ours. Each call is counted before it looks at the flag, and the flag is set before the count is
 * read. */
extern _Atomic bool kernel_is_barred __attribute__((visibility("hidden")));
extern _Atomic int kernel_calls_under_way __attribute__((visibility("hidden")));

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f) {
    kernel_calls_under_way++;
    long result = kernel_is_barred ? -ENOSYS : cpu_syscall(number, a, b, c, d, e, f);
    kernel_calls_under_way--;
    return result;
}

#define KERNEL_CALL(function, number, a, b, c, d, e, f, ...) \
    function(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* kernel(SYS_close, fd): returns a negated error number on failure. A call that may run after the
 * start must be listed in seccomp.c. */
#define kernel(...) KERNEL_CALL(kernel_call, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
/* For a call that does not return, or that must be made whatever has been barred. */
#define kernel_regardless(...) KERNEL_CALL(cpu_syscall, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

#define EXPORT __attribute__((visibility("default")))
/* Keeps a large table apart, so that the small variables share a page: each page that a short
 * command touches costs it as much as ten system calls. */
#define SPARSE __attribute__((section(".bss.sparse")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define LENGTH_OF(table) (sizeof(table) / sizeof((table)[0]))

#define MS INT64_C(1000000)

/* Set once a thread of the host has had reads of the processor's counter fault. */
extern _Atomic bool is_counter_banned __attribute__((visibility("hidden")));

static inline int64_t kernel_cpu_time(clockid_t clock) {
    struct timespec time = {0};
    kernel(SYS_clock_gettime, clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline int64_t kernel_now(void) {
    struct timespec time;
    /* The vDSO reads that counter. */
    if (!LIKELY(!atomic_load_explicit(&is_counter_banned, memory_order_relaxed)))
        return kernel_cpu_time(CLOCK_MONOTONIC);
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline struct timespec kernel_timespec(int64_t nanoseconds) {
    return (struct timespec){nanoseconds / (1000 * MS), nanoseconds % (1000 * MS)};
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
