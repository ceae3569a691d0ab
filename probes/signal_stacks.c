#include "probes/signal_stacks.h"

#include "probes/next.h"
#include "probes/timers.h"

#include <sys/auxv.h>

/* Our handler's own needs, on top of the kernel's signal frame. */
enum { HANDLER_BYTES = 1536, LARGEST_KNOWN_FRAME_BYTES = 3712 };

static bool is_roomy(const stack_t *stack) {
    size_t frame = (size_t)sysconf(_SC_MINSIGSTKSZ);
    return stack->ss_size >=
           (frame > LARGEST_KNOWN_FRAME_BYTES ? frame : LARGEST_KNOWN_FRAME_BYTES) + HANDLER_BYTES;
}

static void put_ours(const struct thread_slot *slot) {
    stack_t ours = threads_signal_stack(slot);
    kernel(SYS_sigaltstack, &ours, NULL);
}

void signal_stacks_install(struct thread_slot *slot) {
    stack_t present = {.ss_flags = SS_DISABLE};
    kernel(SYS_sigaltstack, NULL, &present);
    slot->host_signal_stack = present.ss_flags & SS_DISABLE ? (stack_t){0} : present;
    if (!slot->host_signal_stack.ss_size)
        put_ours(slot);
    else if (!is_roomy(&present))
        slot->hindrances |= HINDRANCE_STACK;
}

bool signal_stacks_remove(struct thread_slot *slot) {
    return slot->host_signal_stack.ss_size ||
           kernel(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0;
}

bool signal_stacks_in_use(void) {
    if (!self.slot)
        return false;
    stack_t stack = self.slot->host_signal_stack.ss_size ? self.slot->host_signal_stack
                                                         : threads_signal_stack(self.slot);
    return cpu_stack_pointer(NULL) - (uintptr_t)stack.ss_sp < stack.ss_size;
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
    struct thread_slot *slot = self.slot;
    if (!slot)
        return NEXT(sigaltstack)(stack, old);
    bool changes = stack && state_is_ours();
    stack_t wanted = changes && !(stack->ss_flags & SS_DISABLE) ? *stack : (stack_t){0};
    /* Between two stacks, a sample would land on one that is too small, or on the thread's own. */
    if (changes)
        timers_hinder(HINDRANCE_STACK, true);
    int result = NEXT(sigaltstack)(stack, old);
    if (result == 0 && old && old->ss_sp == threads_signal_stack(slot).ss_sp)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (!changes)
        return result;
    if (result == 0)
        slot->host_signal_stack = wanted;
    if (result == 0 && !wanted.ss_size)
        put_ours(slot);
    if (!slot->host_signal_stack.ss_size || is_roomy(&slot->host_signal_stack))
        timers_hinder(HINDRANCE_STACK, false);
    else
        state_report(TROUBLE_SMALL_SIGNAL_STACK);
    return result;
}
