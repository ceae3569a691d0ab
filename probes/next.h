/* The functions that our hooks stand in front of. */
#pragma once

#include "probes/kernel.h"

#include <aio.h>
#include <dlfcn.h>
#include <malloc.h>
#include <mqueue.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <threads.h>
#include <unistd.h>

/* libc declares these only for a fortified build. */
void __longjmp_chk(sigjmp_buf target, int value) __attribute__((noreturn));
int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t size);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size);

/* clone, by the name that sanitizers leave alone: they take it for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

/* A version is given where libc has an older function of that name which behaves otherwise. Such a
 * hook is exported under that version alone (libproftop.map), so older callers pass it by. */
// clang-format off
#define NEXT_FUNCTIONS(X) \
    X(malloc, "") X(free, "") X(calloc, "") X(realloc, "") X(posix_memalign, "") \
    X(aligned_alloc, "") X(memalign, "") X(valloc, "") X(pvalloc, "") \
    X(pthread_mutex_lock, "") X(pthread_mutex_unlock, "") X(mmap, "") X(syscall, "") \
    X(munmap, "") X(mremap, "") X(mprotect, "") X(mlockall, "") \
    X(pthread_mutex_trylock, "") X(pthread_mutex_timedlock, "") \
    X(pthread_mutex_clocklock, "") \
    X(pthread_rwlock_rdlock, "") X(pthread_rwlock_tryrdlock, "") \
    X(pthread_rwlock_timedrdlock, "") X(pthread_rwlock_clockrdlock, "") \
    X(pthread_rwlock_wrlock, "") X(pthread_rwlock_trywrlock, "") \
    X(pthread_rwlock_timedwrlock, "") X(pthread_rwlock_clockwrlock, "") \
    X(pthread_rwlock_unlock, "") \
    X(pthread_cond_wait, "GLIBC_2.3.2") X(pthread_cond_timedwait, "GLIBC_2.3.2") \
    X(pthread_cond_clockwait, "") X(pthread_barrier_wait, "") \
    X(sem_wait, "") X(sem_timedwait, "") X(sem_clockwait, "") \
    X(pthread_join, "") X(pthread_timedjoin_np, "") X(pthread_clockjoin_np, "") \
    X(mtx_lock, "") X(mtx_timedlock, "") X(mtx_unlock, "") X(cnd_wait, "") X(cnd_timedwait, "") \
    X(thrd_join, "") X(thrd_create, "") X(pthread_create, "") \
    X(timer_create, "GLIBC_2.34") X(mq_notify, "") \
    X(sigaction, "") X(signal, "") X(__sysv_signal, "") X(sigset, "") X(sigaltstack, "") \
    X(longjmp, "") X(_longjmp, "") X(siglongjmp, "") X(__longjmp_chk, "") \
    X(poll, "") X(__poll_chk, "") X(ppoll, "") X(__ppoll_chk, "") X(select, "") X(pselect, "") \
    X(pause, "") X(sigsuspend, "") X(msgrcv, "") X(msgsnd, "") X(nanosleep, "") \
    X(clock_nanosleep, "") X(thrd_sleep, "") X(usleep, "") X(sleep, "") \
    X(aio_suspend, "") X(gai_suspend, "") \
    X(execve, "") X(execv, "") X(execvp, "") X(execvpe, "") X(fexecve, "") X(execveat, "") \
    X(posix_spawn, "GLIBC_2.15") X(posix_spawnp, "GLIBC_2.15") \
    X(fork, "") X(popen, "") X(system, "") \
    X(_exit, "") X(dlclose, "") X(prctl, "")
// clang-format on

/* Those up to here are looked up together, since the fast paths of their hooks never do it. */
#define LAST_EAGER_FUNCTION syscall

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
struct next_functions {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared. */
#define DECLARE(name, version) __typeof__(name) *name;
    NEXT_FUNCTIONS(DECLARE)
#undef DECLARE
};
#pragma GCC diagnostic pop

extern struct next_functions next __attribute__((visibility("hidden")));

/* Looks up those that cannot wait for their first use; the library's constructor does so, unless a
 * hook is called before it. */
void next_resolve(void);
/* `function` is a member of `next`. */
void *next_find(void *function, const char *name);

#define NEXT(name) \
    (LIKELY(next.name) ? next.name : (__typeof__(next.name))next_find(&next.name, #name))

/* The executable range of the loaded object that holds an address. */
struct code_range {
    uintptr_t start, limit;
};

struct code_range next_code_range(const void *address);

static inline bool code_range_holds(struct code_range range, const void *address) {
    return (uintptr_t)address - range.start < range.limit - range.start;
}
