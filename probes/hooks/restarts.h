/* A signal that the host ignores, or a stop, wakes a waiting thread, and the kernel then restarts
 * the wait unseen. But if a sample is due at that moment there is a handler to run, and for some
 * calls the kernel reports EINTR instead. Their hooks restart them. Safe in a signal handler. */
#pragma once

#include "probes/base/thread_slots.h"

/* The calling thread as it was before a call. */
struct restart {
    const struct thread_slot *slot; /* NULL where no sample can come. */
    uint32_t interruptions, host_signals;
    int saved_errno;
    int64_t began;
    bool unblocks; /* The call has a signal mask of its own. */
};

/* `is_timed` is for a call that does not say how much of its time is left. */
static inline struct restart restart_prepare(bool is_timed) {
    const struct thread_slot *slot = self.slot;
    if (!slot || slot->timer == NO_TIMER)
        return (struct restart){0};
    return (struct restart){slot, slot->interruptions, slot->host_signals, errno,
                            is_timed ? kernel_now() : 0};
}

/* Whether to repeat a call that failed with `error`: only a sample caused that. Restores errno. */
bool restart_is_due(struct restart *restart, int error);

/* For a call that fails with -1 and can be made again as it is. */
#define RESTARTING(call) RESTARTING_WITH_MASK(false, call)
#define RESTARTING_WITH_MASK(has_mask, call)                                \
    ({                                                                      \
        struct restart restart = restart_prepare(false);                    \
        restart.unblocks = (has_mask);                                      \
        __typeof__(call) outcome;                                           \
        while ((outcome = (call)) == -1 && restart_is_due(&restart, errno)) \
            continue;                                                       \
        outcome;                                                            \
    })

/* syscall(), for any call. */
long restarts_syscall(long number, const long arguments[6]);
