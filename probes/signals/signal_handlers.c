#include "probes/signals/signal_handlers.h"

#include "probes/cpu/signals.h"
#include "probes/signals/go_runtime.h"

/* Only ever added to, so an entry means one handler for good, in any thread and after any fork. */
SPARSE void *_Atomic host_handlers[HANDLER_ENTRIES];

static bool is_bare_function(const void *handler) {
    return (intptr_t)handler > (intptr_t)SIG_HOLD && !cpu_is_handler_entry(handler);
}

void *signal_handlers_entry_for(void *handler) {
    if (!is_bare_function(handler) || avoids_signals)
        return handler;
    for (size_t i = 0; i < HANDLER_ENTRIES; i++) {
        void *known = NULL;
        if (atomic_compare_exchange_strong(&host_handlers[i], &known, handler) || known == handler)
            return (void *)(cpu_handler_entries + i * HANDLER_ENTRY_BYTES);
    }
    return handler;
}

void *signal_handlers_unwrap(void *handler) {
    return cpu_is_handler_entry(handler) ? host_handlers[cpu_handler_entry_number(handler)]
                                         : handler;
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
    action.handler = signal_handlers_entry_for(action.handler);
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
