/* Every function that the probes hook. The lookup of real functions, the patching of calls, the
 * version script and the manual's list (hook_table.awk) all come from this table.
 *
 * EAGER(name)            An exported hook, whose real function is looked up at load: its fast path
 *                        may call real.name.
 * LAZY(name, version...) The same, looked up at its first REAL(name). Give versions only where libc
 *                        has an older one that behaves otherwise: its callers then bypass the hook.
 * NEWER(name, versions)  The same, for a function that glibc 2.28 lacks. It has no default version,
 *                        so a program that looks for the function finds only a real one.
 * ALIAS(name, real)      An exported hook that uses another row's real function.
 * NEW, DELETE            An exported C++ operator; hooks/cxx_new.c makes the hook from the row.
 * PATCH(name, hook)      Not exported: callers' GOT entries for `name` are set to `hook`.
 * CALLED(name)           No hook; a real function that other hooks call. */
#pragma once

#include <aio.h>
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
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
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <threads.h>
#include <unistd.h>

/* libc declares these only for a fortified build. */
void __longjmp_chk(sigjmp_buf target, int value) __attribute__((noreturn));
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int folder, const char *path, int flags);
int __openat64_2(int folder, const char *path, int flags);
int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t size);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size);
ssize_t __read_chk(int fd, void *bytes, size_t size, size_t room);
ssize_t __recv_chk(int fd, void *bytes, size_t size, size_t room, int flags);
ssize_t __recvfrom_chk(int fd, void *bytes, size_t size, size_t room, int flags,
                       __SOCKADDR_ARG address, socklen_t *address_size);

/* The NEWER rows. A library that was built on an older glibc hooks them on a newer one. */
// NOLINTBEGIN(readability-redundant-declaration)
int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                            const struct timespec *deadline);
int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                               const struct timespec *deadline);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                               const struct timespec *deadline);
int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline);
int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline);
int pthread_clockjoin_np(pthread_t thread, void **value, clockid_t clock,
                         const struct timespec *deadline);
int epoll_pwait2(int epoll, struct epoll_event *events, int room, const struct timespec *timeout,
                 const sigset_t *mask);
int execveat(int folder, const char *path, char *const argv[], char *const envp[], int flags);
__typeof__(posix_spawn) pidfd_spawn, pidfd_spawnp;
pid_t _Fork(void);
int close_range(unsigned first, unsigned last, int flags);
void closefrom(int first);
// NOLINTEND(readability-redundant-declaration)

// clang-format off
#define HOOK_TABLE(EAGER, LAZY, NEWER, ALIAS, NEW, DELETE, PATCH, CALLED) \
    /* Heap */ \
    EAGER(malloc) EAGER(free) EAGER(calloc) EAGER(realloc) EAGER(posix_memalign) \
    EAGER(aligned_alloc) EAGER(memalign) EAGER(valloc) EAGER(pvalloc) ALIAS(reallocarray, realloc) \
    ALIAS(free_sized, free) ALIAS(free_aligned_sized, free) CALLED(malloc_usable_size) \
    /* C++ new and delete */ \
    NEW(_Znwm, PLAIN) NEW(_ZnwmRKSt9nothrow_t, NOTHROW) NEW(_Znam, PLAIN) \
    NEW(_ZnamRKSt9nothrow_t, NOTHROW) NEW(_ZnwmSt11align_val_t, ALIGNED) \
    NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW) NEW(_ZnamSt11align_val_t, ALIGNED) \
    NEW(_ZnamSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW) DELETE(_ZdlPv) DELETE(_ZdlPvm) \
    DELETE(_ZdlPvRKSt9nothrow_t) DELETE(_ZdaPv) DELETE(_ZdaPvm) DELETE(_ZdaPvRKSt9nothrow_t) \
    DELETE(_ZdlPvSt11align_val_t) DELETE(_ZdlPvmSt11align_val_t) DELETE(_ZdaPvSt11align_val_t) \
    DELETE(_ZdaPvmSt11align_val_t) DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t) \
    /* jemalloc and tcmalloc, where one of them is the allocator */ \
    PATCH(mallocx, hook_mallocx) PATCH(rallocx, hook_rallocx) PATCH(dallocx, hook_dallocx) \
    PATCH(sdallocx, hook_sdallocx) PATCH(tc_malloc, malloc) PATCH(tc_calloc, calloc) \
    PATCH(tc_realloc, realloc) PATCH(tc_memalign, memalign) PATCH(tc_valloc, valloc) \
    PATCH(tc_pvalloc, pvalloc) PATCH(tc_posix_memalign, posix_memalign) PATCH(tc_free, free) \
    PATCH(tc_cfree, free) PATCH(tc_free_sized, free) PATCH(tc_new, _Znwm) \
    PATCH(tc_newarray, _Znam) PATCH(tc_new_nothrow, _ZnwmRKSt9nothrow_t) \
    PATCH(tc_newarray_nothrow, _ZnamRKSt9nothrow_t) PATCH(tc_delete, free) \
    PATCH(tc_delete_sized, free) PATCH(tc_delete_nothrow, free) PATCH(tc_delete_aligned, free) \
    PATCH(tc_delete_sized_aligned, free) PATCH(tc_delete_aligned_nothrow, free) \
    PATCH(tc_deletearray, free) PATCH(tc_deletearray_sized, free) \
    PATCH(tc_deletearray_nothrow, free) PATCH(tc_deletearray_aligned, free) \
    PATCH(tc_deletearray_sized_aligned, free) PATCH(tc_deletearray_aligned_nothrow, free) \
    /* mimalloc, where it is the allocator */ \
    PATCH(mi_malloc, malloc) PATCH(mi_malloc_small, malloc) PATCH(mi_calloc, calloc) \
    PATCH(mi_zalloc, hook_mi_zalloc) PATCH(mi_zalloc_small, hook_mi_zalloc) \
    PATCH(mi_mallocn, hook_mi_mallocn) PATCH(mi_realloc, realloc) \
    PATCH(mi_malloc_aligned, hook_mi_malloc_aligned) PATCH(mi_memalign, memalign) \
    PATCH(mi_aligned_alloc, aligned_alloc) PATCH(mi_posix_memalign, posix_memalign) \
    PATCH(mi_new, hook_mi_new) PATCH(mi_new_n, hook_mi_new_n) PATCH(mi_free, free) \
    PATCH(mi_free_size, free) PATCH(mi_free_aligned, free) PATCH(mi_free_size_aligned, free) \
    /* Locks */ \
    EAGER(pthread_mutex_lock) EAGER(pthread_mutex_unlock) CALLED(pthread_mutex_trylock) \
    LAZY(pthread_mutex_timedlock) NEWER(pthread_mutex_clocklock, "2.30", "2.34") LAZY(mtx_lock) \
    LAZY(mtx_timedlock) LAZY(mtx_unlock) LAZY(pthread_rwlock_rdlock) \
    CALLED(pthread_rwlock_tryrdlock) LAZY(pthread_rwlock_timedrdlock) \
    NEWER(pthread_rwlock_clockrdlock, "2.30", "2.34") LAZY(pthread_rwlock_wrlock) \
    CALLED(pthread_rwlock_trywrlock) LAZY(pthread_rwlock_timedwrlock) \
    NEWER(pthread_rwlock_clockwrlock, "2.30", "2.34") LAZY(pthread_rwlock_unlock) \
    LAZY(pthread_mutex_init) \
    LAZY(pthread_mutex_destroy) LAZY(pthread_rwlock_init) LAZY(pthread_rwlock_destroy) \
    LAZY(mtx_init) LAZY(mtx_destroy) LAZY(sem_init) LAZY(sem_destroy) \
    /* Mappings */ \
    EAGER(mmap) ALIAS(mmap64, mmap) LAZY(munmap) LAZY(mremap) LAZY(mprotect) \
    LAZY(shmat) LAZY(shmdt) LAZY(sbrk) LAZY(brk) \
    /* Other waits */ \
    LAZY(pthread_cond_wait, "2.3.2") LAZY(pthread_cond_timedwait, "2.3.2") \
    NEWER(pthread_cond_clockwait, "2.30", "2.34") LAZY(cnd_wait) LAZY(cnd_timedwait) \
    LAZY(pthread_barrier_wait) LAZY(sem_wait) LAZY(sem_timedwait) \
    NEWER(sem_clockwait, "2.30", "2.34") LAZY(pthread_join) LAZY(pthread_timedjoin_np) \
    NEWER(pthread_clockjoin_np, "2.31", "2.34") LAZY(thrd_join) \
    /* Event loops and connections */ \
    LAZY(epoll_wait) LAZY(epoll_pwait) NEWER(epoll_pwait2, "2.35") LAZY(accept) \
    LAZY(accept4) LAZY(read) LAZY(__read_chk) LAZY(readv) LAZY(recv) LAZY(__recv_chk) \
    LAZY(recvfrom) LAZY(__recvfrom_chk) LAZY(recvmsg) LAZY(connect) LAZY(close) \
    /* Threads */ \
    LAZY(pthread_create) LAZY(thrd_create) LAZY(timer_create, "2.3.3", "2.34") LAZY(mq_notify) \
    /* Signals and jumps */ \
    LAZY(sigaction) ALIAS(__sigaction, sigaction) LAZY(signal) ALIAS(bsd_signal, signal) \
    ALIAS(ssignal, signal) LAZY(__sysv_signal) ALIAS(sysv_signal, __sysv_signal) LAZY(sigset) \
    LAZY(sigaltstack) LAZY(longjmp) LAZY(_longjmp) LAZY(siglongjmp) LAZY(__longjmp_chk) \
    /* Restarted after a sample */ \
    LAZY(poll) LAZY(__poll_chk) LAZY(ppoll) LAZY(__ppoll_chk) LAZY(select) LAZY(pselect) \
    LAZY(pause) LAZY(sigsuspend) LAZY(msgrcv) LAZY(msgsnd) LAZY(nanosleep) LAZY(clock_nanosleep) \
    LAZY(thrd_sleep) LAZY(usleep) LAZY(sleep) LAZY(aio_suspend) ALIAS(aio_suspend64, aio_suspend) \
    LAZY(gai_suspend) \
    /* Processes and libraries */ \
    LAZY(execve) LAZY(execv) LAZY(execvp) LAZY(execvpe) LAZY(fexecve) NEWER(execveat, "2.34") \
    ALIAS(execl, execve) ALIAS(execle, execve) ALIAS(execlp, execvpe) LAZY(fork) LAZY(popen) \
    LAZY(system) LAZY(posix_spawn, "2.15") LAZY(posix_spawnp, "2.15") \
    NEWER(pidfd_spawn, "2.39") NEWER(pidfd_spawnp, "2.39") LAZY(_exit) \
    ALIAS(_Exit, _exit) NEWER(_Fork, "2.34") LAZY(dlclose) \
    /* Descriptors */ \
    LAZY(open) LAZY(open64) LAZY(openat) LAZY(openat64) LAZY(__open_2) LAZY(__open64_2) \
    LAZY(__openat_2) LAZY(__openat64_2) LAZY(creat) LAZY(creat64) LAZY(mkstemp) LAZY(mkstemp64) \
    LAZY(mkostemp) LAZY(mkostemp64) LAZY(mkstemps) LAZY(mkstemps64) LAZY(mkostemps) \
    LAZY(mkostemps64) LAZY(shm_open) LAZY(memfd_create) LAZY(posix_openpt) LAZY(socket) \
    LAZY(socketpair) LAZY(pipe) LAZY(pipe2) LAZY(dup) LAZY(dup2) LAZY(dup3) LAZY(fcntl) \
    LAZY(fcntl64) LAZY(eventfd) LAZY(epoll_create) LAZY(epoll_create1) LAZY(timerfd_create) \
    LAZY(signalfd) LAZY(inotify_init) LAZY(inotify_init1) LAZY(fopen) LAZY(fopen64) LAZY(freopen) \
    LAZY(freopen64) LAZY(tmpfile) LAZY(tmpfile64) LAZY(opendir) LAZY(fclose) LAZY(pclose) \
    LAZY(closedir) NEWER(close_range, "2.34") NEWER(closefrom, "2.34") LAZY(vfork) \
    /* Restrictions and raw system calls */ \
    EAGER(syscall) LAZY(prctl) LAZY(mlockall)
// clang-format on

#define SKIP(...)
#define EAGER_FUNCTIONS(X) HOOK_TABLE(X, SKIP, SKIP, SKIP, SKIP, SKIP, SKIP, SKIP)
#define LAZY_FUNCTIONS(X) HOOK_TABLE(SKIP, X, X, SKIP, SKIP, SKIP, SKIP, X)
#define NEW_OPERATORS(X) HOOK_TABLE(SKIP, SKIP, SKIP, SKIP, X, SKIP, SKIP, SKIP)
#define DELETE_OPERATORS(X) HOOK_TABLE(SKIP, SKIP, SKIP, SKIP, SKIP, X, SKIP, SKIP)
#define PATCHED_FUNCTIONS(X) HOOK_TABLE(SKIP, SKIP, SKIP, SKIP, SKIP, SKIP, X, SKIP)
