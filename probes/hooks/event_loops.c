/* Hooks on epoll. Those on poll and select are in restarts.c. */
#include "probes/hooks/event_loops.h"

#include "probes/hooks/connections.h"
#include "probes/libc/real.h"

enum { URING_ENTER_GETEVENTS = 1 };

static struct wait wait_of_epoll(int epoll, bool is_instant) {
    return (struct wait){WAIT_EPOLL, is_instant, .object = (uintptr_t)epoll};
}

EXPORT int epoll_wait(int epoll, struct epoll_event *events, int room, int timeout) {
    struct wait wait = wait_of_epoll(epoll, timeout == 0);
    return WAITING(wait, REAL(epoll_wait)(epoll, events, room, timeout));
}

EXPORT int epoll_pwait(int epoll, struct epoll_event *events, int room, int timeout,
                       const sigset_t *mask) {
    struct wait wait = wait_of_epoll(epoll, timeout == 0);
    return WAITING(wait, REAL(epoll_pwait)(epoll, events, room, timeout, mask));
}

EXPORT int epoll_pwait2(int epoll, struct epoll_event *events, int room,
                        const struct timespec *timeout, const sigset_t *mask) {
    struct wait wait = wait_of_epoll(epoll, false);
    return WAITING(wait, REAL(epoll_pwait2)(epoll, events, room, timeout, mask));
}

struct wait event_loops_wait_of_call(long number, const long a[6], uintptr_t frame) {
    switch (number) {
    case LEGACY_CALL(epoll_wait):
    case SYS_epoll_pwait:
        return wait_of_epoll((int)a[0], (int)a[3] == 0);
    case SYS_epoll_pwait2:
        return wait_of_epoll((int)a[0], false);
    case LEGACY_CALL(poll):
    case SYS_ppoll:
        return connections_wait_of_poll((void *)a[0], (unsigned)a[1],
                                        number == LEGACY_CALL(poll) && (int)a[2] == 0,
                                        number == SYS_ppoll ? (void *)a[2] : NULL, frame);
    case LEGACY_CALL(select):
    case SYS_pselect6:
        return connections_wait_of_select((int)a[0], (void *)a[1], (void *)a[4], frame);
    case SYS_accept:
    case SYS_accept4:
        return (struct wait){WAIT_ACCEPT, .object = (uintptr_t)(int)a[0]};
    case SYS_io_uring_enter:
        return (struct wait){(a[3] & URING_ENTER_GETEVENTS) ? WAIT_URING : WAIT_NONE,
                             (unsigned)a[2] == 0, .object = (uintptr_t)(int)a[0]};
    default:
        return (struct wait){WAIT_NONE};
    }
}
