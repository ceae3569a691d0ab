/* Hooks on the calls by which a host restricts itself in ways that the probes would break, and on
 * syscall(), by which it can reach past any other hook. */
#include "probes/base/glibc.h"
#include "probes/hooks/connections.h"
#include "probes/hooks/event_loops.h"
#include "probes/hooks/restarts.h"
#include "probes/libc/real.h"
#include "probes/record/openers.h"
#include "probes/record/waits.h"
#include "probes/seccomp/inherited_filters.h"
#include "probes/session/session.h"
#include "probes/signals/sample_handler.h"
#include "probes/signals/signal_handlers.h"
#include "probes/signals/signal_stacks.h"
#include "probes/signals/timers.h"

#include <linux/futex.h>
#include <linux/seccomp.h>
#include <stdarg.h>

/* Libraries test for seccomp with calls that are bound to fail, such as one with no filter. */
static void before_filter(bool is_strict, long argument) {
    const struct sock_fprog *filter = (const struct sock_fprog *)argument;
    if (is_strict || (filter && filter->filter && !seccomp_allows_probes(filter)))
        session_disable(FAILURE_SECCOMP);
    else if (filter && filter->filter)
        inherited_filters_note_new(filter);
}

static void before_prctl(long option, long mode, long filter) {
    if (option == PR_SET_SECCOMP && (mode == SECCOMP_MODE_STRICT || mode == SECCOMP_MODE_FILTER))
        before_filter(mode == SECCOMP_MODE_STRICT, filter);
    if (option == OPTION_USER_DISPATCH && mode != USER_DISPATCH_OFF)
        session_disable(FAILURE_DISPATCH);
    if (option == PR_SET_TSC && mode == PR_TSC_SIGSEGV)
        kernel_tsc_faults = true;
}

#define TAKE_ARGUMENTS(list, last)                   \
    do {                                             \
        va_list rest;                                \
        va_start(rest, last);                        \
        for (size_t i = 0; i < LENGTH_OF(list); i++) \
            (list)[i] = va_arg(rest, long);          \
        va_end(rest);                                \
    } while (0)

EXPORT int prctl(int option, ...) {
    long a[4];
    TAKE_ARGUMENTS(a, option);
    before_prctl(option, a[0], a[1]);
    return REAL(prctl)(option, a[0], a[1], a[2], a[3]);
}

/* Rust's locks, and C++'s atomic waits, come through here. */
static bool is_futex_wait(long number, long operation) {
    int command = (int)operation & FUTEX_CMD_MASK;
    return number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);
}

/* The usual lock on a futex waits while its word is 2. */
static uint16_t futex_flags(long operation, long expected) {
    bool is_lock = ((int)operation & FUTEX_CMD_MASK) == FUTEX_WAIT && (int)expected == 2;
    return EVENT_ON_FUTEX | (is_lock ? EVENT_ON_LOCK : 0);
}

static long change_raw_action(int number, const struct kernel_action *action,
                              struct kernel_action *old, size_t size) {
    if (number == SAMPLE_SIGNAL && size == sizeof action->mask &&
        sample_handler_change_chained(action, old))
        return 0;
    long result = real.syscall(SYS_rt_sigaction, number, action, old, size);
    if (result == 0 && old)
        old->handler = signal_handlers_unwrap(old->handler);
    if (result == 0 && action && !probes_disabled)
        signal_handlers_wrap(number);
    return result;
}

/* Pauses the timer while our signal is blocked: a pending sample could be read from a signalfd. */
static void review_raw_mask(void) {
    uint64_t mask = 0;
    if (self.slot && !probes_disabled && kernel(SYS_gettid) == self.slot->tid &&
        kernel(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask) == 0)
        timers_set_paused(self.slot, PAUSED_BY_MASK, mask & signal_bit(SAMPLE_SIGNAL));
}

EXPORT long syscall(long number, ...) {
    long a[6];
    TAKE_ARGUMENTS(a, number);
    if (number == SYS_prctl)
        before_prctl((int)a[0], (int)a[1], a[2]);
    if (number == SYS_seccomp && ((int)a[0] == SECCOMP_SET_MODE_FILTER ||
                                  ((int)a[0] == SECCOMP_SET_MODE_STRICT && !(int)a[1])))
        before_filter((int)a[0] == SECCOMP_SET_MODE_STRICT, a[2]);
    if (!real.syscall) {
        /* An allocator may be asking, from inside the dlsym that would find the next one. */
        long result = kernel(number, a[0], a[1], a[2], a[3], a[4], a[5]);
        bool failed = result < 0 && result > -4096;
        errno = failed ? (int)-result : errno;
        return failed ? -1 : result;
    }
    if (number == SYS_rt_sigaction)
        return change_raw_action((int)a[0], (void *)a[1], (void *)a[2], (size_t)a[3]);
    if (number == SYS_sigaltstack)
        return signal_stacks_change((void *)a[0], (void *)a[1]);
    int64_t began = is_futex_wait(number, a[1]) ? waits_begin_on((const void *)a[0]) : 0;
    openers_before_raw_call(number, a);
    struct wait wait = event_loops_wait_of_call(number, a, (uintptr_t)__builtin_dwarf_cfa());
    wait.kind = is_futex_wait(number, a[1]) ? WAIT_FUTEX : wait.kind;
    long result =
        wait.kind ? WAITING(wait, restarts_syscall(number, a)) : restarts_syscall(number, a);
    if (number == SYS_accept || number == SYS_accept4)
        connections_note_accepted((int)result, number == SYS_accept4 ? (int)a[3] : 0);
    openers_after_raw_call(number, a, result, CALL_SITE);
    if (number == SYS_rt_sigprocmask && result == 0 && a[1])
        review_raw_mask();
    if (began && (result == 0 || errno != EAGAIN))
        waits_end(futex_flags(a[1], a[2]), (const void *)a[0], began);
    return result;
}

/* Our memory must not count against RLIMIT_MEMLOCK. If the ring makes the call fail, it goes. */
EXPORT int mlockall(int flags) {
    int result = REAL(mlockall)(flags);
    size_t ring_bytes = image.ring_bytes;
    if (!state_is_ours())
        return result;
    if (result != 0 && errno == ENOMEM && state_ring() && glibc_is_single_threaded()) {
        state_report(FAILURE_NO_RING);
        timers_shut_down();
        kernel(SYS_munmap, image.mapping, ring_bytes);
        image.mapping = NULL;
        result = real.mlockall(flags);
    }
    if (result == 0 && image.mapping)
        kernel(SYS_munlock, image.mapping, ring_bytes);
    if (result == 0)
        thread_slots_unlock_memory();
    return result;
}
