#include "core/server/event_loop.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>

static int epoll_fd = -1;
static volatile sig_atomic_t must_finish, is_aborted;

static void on_signal(int number) {
    must_finish |= number != SIGURG;
    is_aborted |= number == SIGABRT;
}

void event_loop_init(void) {
    static const int wakers[] = {SIGURG, SIGTERM, SIGINT, SIGQUIT, SIGABRT};
    /* A service manager sends what is meant for the host to all of its control group. */
    static const int ignored[] = {SIGPIPE, SIGXFSZ, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGPWR};
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < sizeof wakers / sizeof *wakers; i++) {
        sigaction(wakers[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
        sigaddset(&blocked, wakers[i]);
    }
    for (size_t i = 0; i < sizeof ignored / sizeof *ignored; i++)
        signal(ignored[i], SIG_IGN);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        signal(number, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    epoll_fd = epoll_create1(EPOLL_CLOEXEC);
}

void event_loop_watch(int fd, uint32_t events, struct wake wake) {
    struct epoll_event event = {events, .data.u64 = (uint64_t)wake.kind << 32 | (uint32_t)wake.id};
    if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) != 0)
        epoll_ctl(epoll_fd, EPOLL_CTL_MOD, fd, &event);
}

void event_loop_unwatch(int fd) {
    epoll_ctl(epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

/* Through ppoll, because epoll's own timeout is in milliseconds before Linux 5.11. */
int event_loop_wait(int64_t deadline, int extra_fd, struct wake wakes[EVENT_LOOP_MAX_WAKES]) {
    struct pollfd fds[] = {{epoll_fd, POLLIN}, {extra_fd, POLLIN}};
    struct epoll_event events[EVENT_LOOP_MAX_WAKES];
    int64_t left = MAX(deadline - clock_now(), 0);
    sigset_t none;
    sigemptyset(&none);
    if (ppoll(fds, 2, &(struct timespec){left / SECOND, left % SECOND}, &none) <= 0 ||
        !fds[0].revents)
        return 0;
    int count = epoll_wait(epoll_fd, events, EVENT_LOOP_MAX_WAKES, 0);
    for (int i = 0; i < count; i++)
        wakes[i] =
            (struct wake){(enum wake_kind)(events[i].data.u64 >> 32), (int32_t)events[i].data.u64};
    return MAX(count, 0);
}

bool event_loop_must_finish(void) {
    return must_finish;
}

/* The host's death may have ended the last sleep before the signal could. */
bool event_loop_was_aborted(void) {
    sigset_t pending;
    return is_aborted || (sigpending(&pending) == 0 && sigismember(&pending, SIGABRT));
}
