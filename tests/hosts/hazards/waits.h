/* Every wait that the kernel restarts unseen after an ignored signal or a stop, but ends with EINTR
 * where any handler runs. */
#pragma once

#include "../host.h"
#include "../processor.h"

#include <aio.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <threads.h>

enum { WAIT_MS = 5 };

static const struct timespec wait_time = {0, WAIT_MS * 1000000L};
static volatile sig_atomic_t has_rung;

static void on_alarm(int sig) {
    (void)sig;
    has_rung = 1;
}

/* The timer repeats, in case it first rings before the wait begins. */
#define UNTIL_ALARM(call)                                                  \
    ({                                                                     \
        struct timeval period = {0, WAIT_MS * 1000L};                      \
        has_rung = 0;                                                      \
        setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL); \
        call;                                                              \
        bool was_alarm = has_rung;                                         \
        setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);              \
        errno = 0;                                                         \
        was_alarm;                                                         \
    })

static struct timespec deadline_by(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    time.tv_nsec += wait_time.tv_nsec;
    return (struct timespec){time.tv_sec + time.tv_nsec / 1000000000, time.tv_nsec % 1000000000};
}

static bool timed_out(long result) {
    bool did = result < 0 && (errno == ETIMEDOUT || errno == EAGAIN);
    errno = 0;
    return did;
}

/* The call must end only when its time is up, and leave errno alone. */
#define WAIT(has_lasted)                                                            \
    do {                                                                            \
        double began = now();                                                       \
        struct timespec time = wait_time, monotonic = deadline_by(CLOCK_MONOTONIC), \
                        real = deadline_by(CLOCK_REALTIME);                         \
        (void)time, (void)monotonic, (void)real;                                    \
        errno = 0;                                                                  \
        if (!(has_lasted) || errno || now() - began < WAIT_MS / 1000.0 * 0.98) {    \
            printf("cut short (%m): %s\n", #has_lasted);                            \
            cut++;                                                                  \
        }                                                                           \
    } while (0)

/* Returns how many waits were cut short, and says which. */
static int wait_in_turns(double seconds, bool with_masks) {
    static char byte;
    static struct aiocb request = {.aio_buf = &byte, .aio_nbytes = 1};
    const struct aiocb *requests[] = {&request};
    int silent[2];
    CHECK(pipe(silent) == 0, "pipe: %m");
    request.aio_fildes = silent[0];
    CHECK(aio_read(&request) == 0, "aio_read: %m");
    int cut = 0, word = 0;
    sigset_t mask;
    sem_t never;
    sem_init(&never, 0, 0);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    for (double end = now() + seconds; now() < end;) {
        WAIT(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = WAIT_MS * 1000L}) == 0);
        WAIT(pselect(0, NULL, NULL, NULL, &time, with_masks ? &mask : NULL) == 0);
        WAIT(poll(NULL, 0, WAIT_MS) == 0);
        WAIT(ppoll(NULL, 0, &time, NULL) == 0);
        WAIT(UNTIL_ALARM(pause()));
        WAIT(UNTIL_ALARM(with_masks ? sigsuspend(&mask) : pause()));
        WAIT(nanosleep(&time, &time) == 0);
        WAIT(usleep(WAIT_MS * 1000) == 0);
        WAIT(thrd_sleep(&time, NULL) == 0);
        WAIT(clock_nanosleep(CLOCK_MONOTONIC, 0, &time, NULL) == 0);
        WAIT(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &monotonic, NULL) == 0);
        WAIT(timed_out(sem_timedwait(&never, &real)));
        WAIT(timed_out(aio_suspend(requests, 1, &time)));
        WAIT(syscall(SYS_nanosleep, &time, NULL) == 0);
        WAIT(RAW_POLL(NULL, 0L, WAIT_MS) == 0);
        WAIT(syscall(SYS_ppoll, NULL, 0L, &time, NULL, 0L) == 0);
        WAIT(timed_out(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &time)));
    }
    return cut;
}
