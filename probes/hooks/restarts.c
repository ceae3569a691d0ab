/* The fortified calls are hooked here, under their own names. */
#undef _FORTIFY_SOURCE
#include "probes/hooks/restarts.h"

#include "probes/hooks/connections.h"
#include "probes/libc/real.h"
#include "probes/signals/signal_handlers.h"

#include <linux/futex.h>

/* A call is restarted if a sample interrupted it and no handler of the host's ran. Only wrapped
 * handlers are counted. Missing another is harmless, as if it had run before the call, except where
 * the call unblocks signals atomically. host_signals is read last, to count a late handler too. */
bool restart_is_due(struct restart *restart, int error) {
    const struct thread_slot *slot = restart->slot;
    if (error != EINTR || !slot || slot->interruptions == restart->interruptions || probes_disabled)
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
    return POLLING(fds, count, timeout == 0, NULL,
                   WITH_MILLISECONDS(timeout, REAL(poll)(fds, count, left)));
}

EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t size) {
    return POLLING(fds, count, timeout == 0, NULL,
                   WITH_MILLISECONDS(timeout, REAL(__poll_chk)(fds, count, left, size)));
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                 const sigset_t *mask) {
    return POLLING(fds, count, false, timeout,
                   WITH_TIMESPEC(timeout, mask, REAL(ppoll)(fds, count, left, mask)));
}

EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                       const sigset_t *mask, size_t size) {
    return POLLING(fds, count, false, timeout,
                   WITH_TIMESPEC(timeout, mask, REAL(__ppoll_chk)(fds, count, left, mask, size)));
}

EXPORT int pselect(int count, fd_set *reads, fd_set *writes, fd_set *errors,
                   const struct timespec *timeout, const sigset_t *mask) {
    return SELECTING(
        count, reads, timeout,
        WITH_TIMESPEC(timeout, mask, REAL(pselect)(count, reads, writes, errors, left, mask)));
}

EXPORT int aio_suspend(const struct aiocb *const requests[], int count,
                       const struct timespec *timeout) {
    return WITH_TIMESPEC(timeout, NULL, REAL(aio_suspend)(requests, count, left));
}

EXPORT int aio_suspend64(const struct aiocb64 *const requests[], int count,
                         const struct timespec *timeout) {
    return aio_suspend((const struct aiocb *const *)requests, count, timeout);
}

EXPORT int gai_suspend(const struct gaicb *const requests[], int count,
                       const struct timespec *timeout) {
    struct restart restart = restart_prepare(timeout);
    struct timespec left;
    int result = REAL(gai_suspend)(requests, count, timeout);
    while (result == EAI_INTR && timeout && restart_is_due(&restart, EINTR)) {
        left = time_left(&restart, *timeout);
        result = REAL(gai_suspend)(requests, count, &left);
    }
    return result;
}

/* The kernel updates select's timeout to the time that is left. */
EXPORT int select(int count, fd_set *reads, fd_set *writes, fd_set *errors,
                  struct timeval *timeout) {
    return SELECTING(count, reads, timeout,
                     RESTARTING(REAL(select)(count, reads, writes, errors, timeout)));
}

EXPORT int pause(void) {
    return RESTARTING(REAL(pause)());
}

EXPORT int sigsuspend(const sigset_t *mask) {
    return RESTARTING_WITH_MASK(true, REAL(sigsuspend)(mask));
}

EXPORT ssize_t msgrcv(int queue, void *message, size_t size, long type, int flags) {
    return RESTARTING(REAL(msgrcv)(queue, message, size, type, flags));
}

EXPORT int msgsnd(int queue, const void *message, size_t size, int flags) {
    return RESTARTING(REAL(msgsnd)(queue, message, size, flags));
}

/* The remainder that the kernel reports leaves out time spent stopped. So it is used only where it
 * has overwritten the request, or the clock is not a wall clock. */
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
        return SLEEPING(clock, time, rest, REAL(clock_nanosleep)(clock, flags, left, unslept),
                        outcome);
    struct restart restart = restart_prepare(false);
    int error;
    while ((error = REAL(clock_nanosleep)(clock, flags, time, rest)) &&
           restart_is_due(&restart, error))
        continue;
    return error;
}

static int sleep_for(const struct timespec *time, struct timespec *rest) {
    return SLEEPING(CLOCK_MONOTONIC, time, rest, REAL(nanosleep)(left, unslept), errno);
}

EXPORT int nanosleep(const struct timespec *time, struct timespec *rest) {
    return sleep_for(time, rest);
}

EXPORT int thrd_sleep(const struct timespec *time, struct timespec *rest) {
    return SLEEPING(CLOCK_MONOTONIC, time, rest, REAL(thrd_sleep)(left, unslept),
                    outcome == -1 ? EINTR : 0);
}

EXPORT int usleep(useconds_t microseconds) {
    struct restart restart = restart_prepare(true);
    int result = REAL(usleep)(microseconds);
    if (result == 0 || !restart_is_due(&restart, errno))
        return result;
    struct timespec left = time_left(&restart, kernel_timespec(microseconds * INT64_C(1000)));
    return sleep_for(&left, NULL);
}

/* sleep also returns 0 when interrupted in its last second, so only errno tells. */
EXPORT unsigned sleep(unsigned seconds) {
    struct restart restart = restart_prepare(true);
    if (!restart.slot)
        return REAL(sleep)(seconds);
    errno = 0;
    unsigned result = REAL(sleep)(seconds);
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
    case LEGACY_CALL(poll):
        return WITH_MILLISECONDS((int)a[2], real.syscall(number, a[0], a[1], left));
    case SYS_nanosleep:
        return SLEEPING(CLOCK_MONOTONIC, (const struct timespec *)a[0], (struct timespec *)a[1],
                        real.syscall(number, left, unslept), errno);
    case SYS_clock_nanosleep:
        if (!(a[1] & TIMER_ABSTIME))
            return SLEEPING((clockid_t)a[0], (const struct timespec *)a[2], (struct timespec *)a[3],
                            real.syscall(number, a[0], a[1], left, unslept), errno);
        break;
    case SYS_futex:
        if (((int)a[1] & FUTEX_CMD_MASK) == FUTEX_WAIT)
            return WITH_TIMESPEC(timeout, NULL,
                                 real.syscall(number, a[0], a[1], a[2], left, a[4], a[5]));
        break;
    /* These have a deadline or no timeout, or leave the time that is left in it. */
    case LEGACY_CALL(select):
    case LEGACY_CALL(pause):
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
        return real.syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    }
    return RESTARTING_WITH_MASK(mask, real.syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]));
}
