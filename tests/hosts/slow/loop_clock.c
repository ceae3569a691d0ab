/* A library to preload, which times an epoll loop's turns with no help from proftop. For each of
 * 10 ms or more it appends "TID START MILLISECONDS" to the file LOG, where START is a Unix time. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#ifndef LOG
#define LOG "turns.log"
#endif

static double seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int epoll_wait(int epoll, struct epoll_event *events, int room, int timeout) {
    static __thread double began;
    static __thread __typeof__(epoll_wait) *next;
    double length = seconds_on(CLOCK_MONOTONIC) - began;
    next = next ?: (__typeof__(next))dlsym(RTLD_NEXT, "epoll_wait");
    if (began && length >= 0.01) {
        int log = open(LOG, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
        dprintf(log, "%d %f %f\n", gettid(), seconds_on(CLOCK_REALTIME) - length, 1000 * length);
        close(log);
    }
    int count = next(epoll, events, room, timeout);
    began = seconds_on(CLOCK_MONOTONIC);
    return count;
}
