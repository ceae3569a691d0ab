/* The fortified calls are hooked here, under their own names. */
#undef _FORTIFY_SOURCE
#include "probes/restarts.h"

#include "probes/next.h"
#include "probes/signal_handlers.h"

#include <linux/futex.h>

/* A handler that was set behind the hooks' back is missed if a sample comes just as it returns. To
 * most calls that is as if it had run just before them, but one that unblocks signals exists to
 * rule that out. The host's count is read last, so that a handler which runs meanwhile is seen too.
 */
bool restart_is_due(struct restart *restart, int error) {
    const struct thread_slot *slot = restart->slot;
    if (error != EINTR || !slot || slot->interruptions == restart->interruptions || muted)
        return false;
    restart->interruptions = slot->interruptions;
    if ((restart->unblocks && !signal_handlers_are_wrapped(~UINT64_C(0))) ||
        slot->host_signals != restart->host_signals)
        return false;
    errno = restart->saved_errno;
    return true;
}

static struct timespec time_left(const struct restart *restart, struct timespec whole) {
    struct timespec spent = kernel_timespec(kernel_now() - restart->began);
    bool borrows = whole.tv_nsec < spent.tv_nsec;
    struct timespec left = {whole.tv_sec - spent.tv_sec - borrows,
                            whole.tv_nsec - spent.tv_nsec + borrows * (1000 * MS)};
    return left.tv_sec < 0 ? (struct timespec){0} : left;
}

static int milliseconds_left(const struct restart *restart, int whole) {
    if (whole <= 0)
        return whole;
    int64_t left = whole - (kernel_now() - restart->began) / MS;
    return left > 0 ? (int)left : 0;
}

/* `call` takes its timeout from `left`. */
#define WITH_MILLISECONDS(timeout, call)                                    \
    ({                                                                      \
        struct restart restart = restart_prepare((timeout) > 0);            \
        int left = (timeout);                                               \
        __typeof__(call) outcome;                                           \
        while ((outcome = (call)) == -1 && restart_is_due(&restart, errno)) \
            left = milliseconds_left(&restart, timeout);                    \
        outcome;                                                            \
    })

#define WITH_TIMESPEC(timeout, mask, call)                                  \
    ({                                                                      \
        struct restart restart = restart_prepare(timeout);                  \
        restart.unblocks = (mask) != NULL;                                  \
        const struct timespec *left = (timeout);                            \
        struct timespec rest;                                               \
        __typeof__(call) outcome;                                           \
        while ((outcome = (call)) == -1 && restart_is_due(&restart, errno)) \
            if (left) {                                                     \
                rest = time_left(&restart, *(timeout));                     \
                left = &rest;                                               \
            }                                                               \
        outcome;                                                            \
    })

EXPORT int poll(struct pollfd *fds, nfds_t count, int timeout) {
    return WITH_MILLISECONDS(timeout, NEXT(poll)(fds, count, left));
}

EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t size) {
    return WITH_MILLISECONDS(timeout, NEXT(__poll_chk)(fds, count, left, size));
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                 const sigset_t *mask) {
    return WITH_TIMESPEC(timeout, mask, NEXT(ppoll)(fds, count, left, mask));
}

EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                       const sigset_t *mask, size_t size) {
    return WITH_TIMESPEC(timeout, mask, NEXT(__ppoll_chk)(fds, count, left, mask, size));
}

EXPORT int pselect(int count, fd_set *reads, fd_set *writes, fd_set *errors,
                   const struct timespec *timeout, const sigset_t *mask) {
    return WITH_TIMESPEC(timeout, mask, NEXT(pselect)(count, reads, writes, errors, left, mask));
}

EXPORT int aio_suspend(const struct aiocb *const requests[], int count,
                       const struct timespec *timeout) {
    return WITH_TIMESPEC(timeout, NULL, NEXT(aio_suspend)(requests, count, left));
}

EXPORT int aio_suspend64(const struct aiocb64 *const requests[], int count,
                         const struct timespec *timeout) {
    return aio_suspend((const struct aiocb *const *)requests, count, timeout);
}

EXPORT int gai_suspend(const struct gaicb *const requests[], int count,
                       const struct timespec *timeout) {
    struct restart restart = restart_prepare(timeout);
    struct timespec left;
    int result = NEXT(gai_suspend)(requests, count, timeout);
    while (result == EAI_INTR && timeout && restart_is_due(&restart, EINTR)) {
        left = time_left(&restart, *timeout);
        result = NEXT(gai_suspend)(requests, count, &left);
    }
    return result;
}

/* It leaves the time that is left in its timeout. */
EXPORT int select(int count, fd_set *reads, fd_set *writes, fd_set *errors,
                  struct timeval *timeout) {
    return RESTARTING(NEXT(select)(count, reads, writes, errors, timeout));
}

EXPORT int pause(void) {
    return RESTARTING(NEXT(pause)());
}

EXPORT int sigsuspend(const sigset_t *mask) {
    return RESTARTING_WITH_MASK(true, NEXT(sigsuspend)(mask));
}

EXPORT ssize_t msgrcv(int queue, void *message, size_t size, long type, int flags) {
    return RESTARTING(NEXT(msgrcv)(queue, message, size, type, flags));
}

EXPORT int msgsnd(int queue, const void *message, size_t size, int flags) {
    return RESTARTING(NEXT(msgsnd)(queue, message, size, flags));
}

/* The kernel's figure for the rest of a sleep is from before a stop, so it serves only where the
 * whole has been overwritten, or is not measured by the wall clock. */
static struct timespec sleep_left(const struct restart *restart, clockid_t clock,
                                  const struct timespec *whole, const struct timespec *rest) {
    bool is_wall_clock = clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
    return is_wall_clock && whole != rest ? time_left(restart, *whole) : *rest;
}

/* `call` sleeps for `left` and writes the rest to `unslept`; `error` is why it failed. */
#define SLEEPING(clock, whole, rest, call, error)                       \
    ({                                                                  \
        struct restart restart = restart_prepare(true);                 \
        struct timespec own_rest, shorter;                              \
        struct timespec *unslept = (rest) ? (rest) : &own_rest;         \
        const struct timespec *left = (whole);                          \
        __typeof__(call) outcome;                                       \
        while ((outcome = (call)) && restart_is_due(&restart, error)) { \
            shorter = sleep_left(&restart, clock, whole, unslept);      \
            left = &shorter;                                            \
        }                                                               \
        outcome;                                                        \
    })

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                           struct timespec *rest) {
    if (!(flags & TIMER_ABSTIME))
        return SLEEPING(clock, time, rest, NEXT(clock_nanosleep)(clock, flags, left, unslept),
                        outcome);
    struct restart restart = restart_prepare(false);
    int error;
    while ((error = NEXT(clock_nanosleep)(clock, flags, time, rest)) &&
           restart_is_due(&restart, error))
        continue;
    return error;
}

static int sleep_for(const struct timespec *time, struct timespec *rest) {
    return SLEEPING(CLOCK_MONOTONIC, time, rest, NEXT(nanosleep)(left, unslept), errno);
}

EXPORT int nanosleep(const struct timespec *time, struct timespec *rest) {
    return sleep_for(time, rest);
}

EXPORT int thrd_sleep(const struct timespec *time, struct timespec *rest) {
    return SLEEPING(CLOCK_MONOTONIC, time, rest, NEXT(thrd_sleep)(left, unslept),
                    outcome == -1 ? EINTR : 0);
}

EXPORT int usleep(useconds_t microseconds) {
    struct restart restart = restart_prepare(true);
    int result = NEXT(usleep)(microseconds);
    if (result == 0 || !restart_is_due(&restart, errno))
        return result;
    struct timespec left = time_left(&restart, kernel_timespec(microseconds * INT64_C(1000)));
    return sleep_for(&left, NULL);
}

/* Cut short in its last second it also gives 0, so only errno tells. */
EXPORT unsigned sleep(unsigned seconds) {
    struct restart restart = restart_prepare(true);
    if (!restart.slot)
        return NEXT(sleep)(seconds);
    errno = 0;
    unsigned result = NEXT(sleep)(seconds);
    if (!restart_is_due(&restart, errno)) {
        errno = errno ?: restart.saved_errno;
        return result;
    }
    struct timespec left = time_left(&restart, (struct timespec){seconds, 0});
    return sleep_for(&left, &left) == 0 ? 0 : (unsigned)left.tv_sec;
}

long restarts_syscall(long number, const long a[6]) {
    const struct timespec *timeout = (void *)a[3];
    const void *mask = NULL;
    switch (number) {
    case SYS_poll:
        return WITH_MILLISECONDS((int)a[2], next.syscall(number, a[0], a[1], left));
    case SYS_nanosleep:
        return SLEEPING(CLOCK_MONOTONIC, (const struct timespec *)a[0], (struct timespec *)a[1],
                        next.syscall(number, left, unslept), errno);
    case SYS_clock_nanosleep:
        if (!(a[1] & TIMER_ABSTIME))
            return SLEEPING((clockid_t)a[0], (const struct timespec *)a[2], (struct timespec *)a[3],
                            next.syscall(number, a[0], a[1], left, unslept), errno);
        break;
    case SYS_futex:
        if (((int)a[1] & FUTEX_CMD_MASK) == FUTEX_WAIT)
            return WITH_TIMESPEC(timeout, NULL,
                                 next.syscall(number, a[0], a[1], a[2], left, a[4], a[5]));
        break;
    /* These have a deadline or no timeout, or leave the time that is left in it. */
    case SYS_select:
    case SYS_pause:
    case SYS_msgrcv:
    case SYS_msgsnd:
        break;
    case SYS_pselect6:
    case SYS_ppoll:
    case SYS_rt_sigsuspend:
    case SYS_io_pgetevents:
        mask = (void *)a[number == SYS_rt_sigsuspend ? 0 : number == SYS_ppoll ? 3 : 5];
        break;
    default:
        return next.syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    }
    return RESTARTING_WITH_MASK(mask, next.syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]));
}
