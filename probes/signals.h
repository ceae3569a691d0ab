/* The signal that samples come by: the one that glibc keeps for setuid across threads. glibc lets
 * no program handle, block, ignore or wait for it, so every signal that a program can use stays
 * wholly its own. glibc's own uses of it are passed on. Safe in a signal handler. */
#pragma once

#include "probes/state.h"

#include <signal.h>
#include <sys/single_threaded.h>

enum { CANCEL_SIGNAL = __SIGRTMIN, SAMPLE_SIGNAL = __SIGRTMIN + 1 };

static inline uint64_t signal_bit(int number) {
    return UINT64_C(1) << (number - 1);
}

/* False under PROFTOP_SAMPLER=perf: then no handler, stack or timer of ours is ever set. */
bool signals_are_wanted(void);
void signals_forgo(void);

void signals_install(void);
bool signals_are_installed(void);
/* Returns once no thread is in our handler, or after a while. The timers must have been stopped. */
void signals_wait_for_handlers(void);
/* A raw rt_sigaction for our signal: changes what we pass it on to. False where it is not ours. */
bool signals_change_next(const struct kernel_action *action, struct kernel_action *old);

extern _Atomic bool signals_await_first_thread __attribute__((visibility("hidden")));

/* glibc sets its own handler when it makes its first thread. That one ignores our signals, so only
 * samples are lost until this takes the signal back. */
static inline void signals_reclaim(void) {
    if (!LIKELY(__libc_single_threaded ||
                !atomic_load_explicit(&signals_await_first_thread, memory_order_relaxed)) &&
        state_is_ours())
        signals_install();
}
