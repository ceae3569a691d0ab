/* Hooks on setting signal handlers and stacks. The host reads back what it set, never ours. */
#include "probes/libc/real.h"
#include "probes/signals/go_runtime.h"
#include "probes/signals/signal_handlers.h"
#include "probes/signals/signal_stacks.h"

/* sigfillset leaves out libc's two signals, so only a mask filled by hand has them. Ours is
 * removed, or a pending sample would end a later wait that unblocks it. CANCEL_SIGNAL's bit stays,
 * and says that ours must be put back when the host reads the mask. */
static bool is_filled_by_hand(const struct sigaction *action) {
    return cpu_is_handler_entry(action->sa_handler) &&
           (action->sa_mask.__val[0] & signal_bit(CANCEL_SIGNAL));
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    struct sigaction wrapped;
    if (action) {
        wrapped = *action;
        wrapped.sa_handler = signal_handlers_entry_for(action->sa_handler);
        go_runtime_notice(number, action->sa_handler, (unsigned)action->sa_flags);
        if (is_filled_by_hand(&wrapped))
            wrapped.sa_mask.__val[0] &= ~signal_bit(SAMPLE_SIGNAL);
    }
    int result = REAL(sigaction)(number, action ? &wrapped : NULL, old);
    if (result != 0 || !old)
        return result;
    if (is_filled_by_hand(old))
        old->sa_mask.__val[0] |= signal_bit(SAMPLE_SIGNAL);
    old->sa_handler = signal_handlers_unwrap(old->sa_handler);
    return 0;
}

EXPORT __typeof__(sigaction) __sigaction __THROW __attribute__((alias("sigaction")));

#define HANDLER_HOOK(name, forwarded)                                     \
    EXPORT sighandler_t name(int number, sighandler_t handler) {          \
        return signal_handlers_unwrap(                                    \
            REAL(forwarded)(number, signal_handlers_entry_for(handler))); \
    }

HANDLER_HOOK(signal, signal)
HANDLER_HOOK(bsd_signal, signal)
HANDLER_HOOK(ssignal, signal)
HANDLER_HOOK(sysv_signal, __sysv_signal)
HANDLER_HOOK(__sysv_signal, __sysv_signal)
HANDLER_HOOK(sigset, sigset)

EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
    return signal_stacks_change(stack, old);
}
