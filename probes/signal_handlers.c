#include "probes/signal_handlers.h"

#include "probes/go_runtime.h"
#include "probes/next.h"
#include "probes/signals.h"
#include "probes/x86_64_signals.h"

/* Only ever added to, so an entry means one handler for good, in any thread and after any fork. */
SPARSE void *_Atomic host_handlers[HANDLER_ENTRIES];

static size_t entry_number(const void *handler) {
    return ((uintptr_t)handler - (uintptr_t)cpu_handler_entries) / HANDLER_ENTRY_BYTES;
}

static bool is_entry(const void *handler) {
    return entry_number(handler) < HANDLER_ENTRIES;
}

static bool is_bare_function(const void *handler) {
    return (intptr_t)handler > (intptr_t)SIG_HOLD && !is_entry(handler);
}

static void *wrap(void *handler) {
    if (!is_bare_function(handler) || !signals_are_wanted())
        return handler;
    for (size_t i = 0; i < HANDLER_ENTRIES; i++) {
        void *known = NULL;
        if (atomic_compare_exchange_strong(&host_handlers[i], &known, handler) || known == handler)
            return (void *)(cpu_handler_entries + i * HANDLER_ENTRY_BYTES);
    }
    return handler;
}

void *signal_handlers_unwrap(void *handler) {
    return is_entry(handler) ? host_handlers[entry_number(handler)] : handler;
}

static bool has_bare_handler(int number, struct kernel_action *action) {
    return number != CANCEL_SIGNAL && number != SAMPLE_SIGNAL &&
           kernel_sigaction(number, NULL, action) == 0 && is_bare_function(action->handler);
}

void signal_handlers_wrap(int number) {
    struct kernel_action action = {0};
    if (!has_bare_handler(number, &action))
        return;
    go_runtime_notice(number, action.handler, action.flags);
    action.handler = wrap(action.handler);
    kernel_sigaction(number, &action, NULL);
}

void signal_handlers_wrap_all(void) {
    for (int number = 1; number < NSIG; number++)
        signal_handlers_wrap(number);
}

bool signal_handlers_are_wrapped(uint64_t signals) {
    struct kernel_action action = {0};
    for (int number = 1; number < NSIG; number++)
        if ((signals & signal_bit(number)) && has_bare_handler(number, &action))
            return false;
    return true;
}

/* Only a mask filled by hand has libc's two signals. Ours is taken out of it, or a sample would
 * wait there and then end a wait that unblocks it; the other one's bit says where to put it back.
 */
static bool is_filled_by_hand(const struct sigaction *action) {
    return is_entry(action->sa_handler) && (action->sa_mask.__val[0] & signal_bit(CANCEL_SIGNAL));
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    struct sigaction wrapped;
    if (action) {
        wrapped = *action;
        wrapped.sa_handler = wrap(action->sa_handler);
        go_runtime_notice(number, action->sa_handler, (unsigned)action->sa_flags);
        if (is_filled_by_hand(&wrapped))
            wrapped.sa_mask.__val[0] &= ~signal_bit(SAMPLE_SIGNAL);
    }
    int result = NEXT(sigaction)(number, action ? &wrapped : NULL, old);
    if (result != 0 || !old)
        return result;
    if (is_filled_by_hand(old))
        old->sa_mask.__val[0] |= signal_bit(SAMPLE_SIGNAL);
    old->sa_handler = signal_handlers_unwrap(old->sa_handler);
    return 0;
}

EXPORT __typeof__(sigaction) __sigaction __THROW __attribute__((alias("sigaction")));

#define HANDLER_HOOK(name, real)                                          \
    EXPORT sighandler_t name(int number, sighandler_t handler) {          \
        return signal_handlers_unwrap(NEXT(real)(number, wrap(handler))); \
    }

HANDLER_HOOK(signal, signal)
HANDLER_HOOK(bsd_signal, signal)
HANDLER_HOOK(ssignal, signal)
HANDLER_HOOK(sysv_signal, __sysv_signal)
HANDLER_HOOK(__sysv_signal, __sysv_signal)
HANDLER_HOOK(sigset, sigset)
