/* Our handler for SAMPLE_SIGNAL. It chains to glibc's for signals that are not from our timers.
 * Safe in a signal handler. */
#pragma once

#include "probes/base/glibc.h"
#include "probes/base/state.h"

void sample_handler_install(void);
/* Returns once no thread is in our handler, or after a while. The timers must have been stopped. */
void sample_handler_wait_until_idle(void);
/* For a raw rt_sigaction on our signal: sets the chained action. False where we have no handler. */
bool sample_handler_change_chained(const struct kernel_action *action, struct kernel_action *old);

extern _Atomic bool sample_handler_awaits_first_thread HIDDEN;

/* glibc sets its own handler when it makes its first thread. That one ignores our signals, so only
 * samples are lost until this takes the signal back. */
static inline void sample_handler_reclaim(void) {
    if (!LIKELY(glibc_is_single_threaded() ||
                !atomic_load_explicit(&sample_handler_awaits_first_thread, memory_order_relaxed)) &&
        state_is_ours())
        sample_handler_install();
}
