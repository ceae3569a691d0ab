/* Preloaded into a collector, makes its time pass HASTE times as fast. From one SIGRTMIN to the
 * next, the collector and its time both stand still, so it goes on with nothing overdue. */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#ifndef HASTE
#define HASTE 1
#endif

static const int64_t SECOND = 1000000000;

static __typeof__(clock_gettime) *next_clock_gettime;
static __typeof__(ppoll) *next_ppoll;
static int64_t began;
static _Atomic int64_t stood_still;

static int64_t nanoseconds_of(const struct timespec *time) {
    return time->tv_sec * SECOND + time->tv_nsec;
}

static struct timespec timespec_of(int64_t nanoseconds) {
    return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

static int64_t true_time(void) {
    struct timespec time;
    next_clock_gettime(CLOCK_MONOTONIC, &time);
    return nanoseconds_of(&time);
}

static int64_t time_lived(void) {
    int64_t still, time;
    do {
        still = stood_still;
        time = true_time();
    } while (still != stood_still);
    return time - began - still;
}

static void stand_still(int number) {
    int64_t since = true_time();
    sigset_t going_on;
    sigemptyset(&going_on);
    sigaddset(&going_on, SIGRTMIN);
    sigwait(&going_on, &number);
    stood_still += true_time() - since;
}

__attribute__((constructor)) static void prepare(void) {
    next_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    next_ppoll = dlsym(RTLD_NEXT, "ppoll");
    began = true_time();
}

/* Not before its first wait, since a collector begins by ignoring the signal. */
static void take_signal(void) {
    static bool is_taken;
    struct sigaction action = {.sa_handler = stand_still, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    is_taken = is_taken || sigaction(SIGRTMIN, &action, NULL) == 0;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC)
        return next_clock_gettime(clock, time);
    *time = timespec_of(began + time_lived() * HASTE);
    return 0;
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask) {
    take_signal();
    for (int64_t deadline = time_lived() + nanoseconds_of(timeout) / HASTE;;) {
        int64_t still = stood_still, left = deadline - time_lived();
        struct timespec shorter = timespec_of(left > 0 ? left : 0);
        int result = next_ppoll(fds, count, &shorter, mask);
        if (result >= 0 || errno != EINTR || still == stood_still)
            return result;
    }
}
