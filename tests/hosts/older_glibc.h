/* Lets the hosts build on glibc 2.28. A call that it lacks becomes the nearest one that it has. */
#ifndef TESTS_OLDER_GLIBC_H
#define TESTS_OLDER_GLIBC_H

#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../probes/protocol/newer_linux.h"

#if defined __GLIBC__ && __GLIBC_MINOR__ < 34
#define _Fork fork
#define least_signal_stack() MINSIGSTKSZ

static inline void closefrom(int first) {
    for (int fd = first; fd < 4096; fd++)
        close(fd);
}
#else
#define least_signal_stack() sysconf(_SC_MINSIGSTKSZ)
#endif

#if defined __GLIBC__ && __GLIBC_MINOR__ < 30
static inline const struct timespec *by_wall_clock(clockid_t clock, const struct timespec *deadline,
                                                   struct timespec *moved) {
    struct timespec theirs, wall;
    clock_gettime(clock, &theirs);
    clock_gettime(CLOCK_REALTIME, &wall);
    long nanoseconds = deadline->tv_nsec - theirs.tv_nsec + wall.tv_nsec + 1000000000;
    moved->tv_sec = deadline->tv_sec - theirs.tv_sec + wall.tv_sec - 1 + nanoseconds / 1000000000;
    moved->tv_nsec = nanoseconds % 1000000000;
    return moved;
}

#define BY_WALL_CLOCK(clock, deadline) by_wall_clock(clock, deadline, &(struct timespec){0})
#define gettid() ((pid_t)syscall(SYS_gettid))
#define sem_clockwait(semaphore, ...) sem_timedwait(semaphore, BY_WALL_CLOCK(__VA_ARGS__))
#define pthread_mutex_clocklock(mutex, ...) \
    pthread_mutex_timedlock(mutex, BY_WALL_CLOCK(__VA_ARGS__))
#define pthread_rwlock_clockwrlock(lock, ...) \
    pthread_rwlock_timedwrlock(lock, BY_WALL_CLOCK(__VA_ARGS__))
#define pthread_cond_clockwait(condition, mutex, ...) \
    pthread_cond_timedwait(condition, mutex, BY_WALL_CLOCK(__VA_ARGS__))
#endif

#endif
