#include "probes/signals/signal_stacks.h"

#include "probes/libc/real.h"
#include "probes/signals/signal_handlers.h"
#include "probes/signals/timers.h"

/* The kernel takes such a stack away while a handler runs, and puts it back at the return. */
#define STACK_DISARMS_ITSELF (1U << 31)

static bool is_ours(const struct thread_slot *slot, const stack_t *stack) {
    return stack->ss_sp == thread_slot_signal_stack(slot).ss_sp;
}

/* Returns false where the host's stack has to stay with the kernel. */
static bool take_over(struct thread_slot *slot) {
    stack_t ours = thread_slot_signal_stack(slot), present = {0};
    slot->host_signal_stack = (stack_t){0};
    if (cpu_has_shadow_stack() || kernel(SYS_sigaltstack, &ours, &present) != 0)
        return false;
    if ((unsigned)present.ss_flags & STACK_DISARMS_ITSELF) {
        kernel(SYS_sigaltstack, &present, NULL);
        return false;
    }
    if (!is_ours(slot, &present))
        slot->host_signal_stack = (stack_t){.ss_sp = present.ss_sp, .ss_size = present.ss_size};
    return true;
}

void signal_stacks_install(struct thread_slot *slot) {
    slot->delivery = NULL;
    slot->has_signal_stack = true;
    if (!take_over(slot))
        slot->pause_reasons |= PAUSED_BY_STACK;
    /* Whoever set that stack before we came may have set handlers for it too. */
    if (slot->host_signal_stack.ss_size)
        signal_handlers_wrap_all();
}

bool signal_stacks_remove(struct thread_slot *slot) {
    stack_t host = signal_stacks_of_host(slot), present = {0};
    if (!slot->has_signal_stack)
        return true;
    if (kernel(SYS_sigaltstack, &host, &present) != 0)
        return false;
    if (!is_ours(slot, &present))
        kernel(SYS_sigaltstack, &present, NULL);
    slot->host_signal_stack = (stack_t){0};
    slot->has_signal_stack = false;
    return true;
}

int signal_stacks_change(const stack_t *stack, stack_t *old) {
    struct thread_slot *slot = self.slot;
    if (!slot || !slot->has_signal_stack)
        return REAL(sigaltstack)(stack, old);
    stack_t shown = signal_stacks_of_host(slot);
    shown.ss_flags |= signal_stacks_runs_on_hosts(slot) ? SS_ONSTACK : 0;
    if (stack && (shown.ss_flags & SS_ONSTACK)) {
        errno = EPERM;
        return -1;
    }
    /* A child of vfork or of a raw clone has its parent's slot, but a stack of its own. */
    bool takes_over = stack && !probes_disabled && kernel(SYS_gettid) == slot->tid;
    uint64_t all = ~UINT64_C(0), mask = 0;
    /* The kernel checks the host's stack by having it installed. No signal may come meanwhile. */
    takes_over =
        takes_over && kernel(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask) == 0;
    int saved_errno = errno, result = REAL(sigaltstack)(stack, old);
    if (result != 0 && errno == EINVAL && stack && (stack->ss_flags & STACK_NOT_TO_RESTORE)) {
        errno = saved_errno;
        result = REAL(sigaltstack)(
            &(stack_t){stack->ss_sp, stack->ss_flags & ~STACK_NOT_TO_RESTORE, stack->ss_size}, old);
    }
    if (result == 0 && old && is_ours(slot, old))
        *old = shown;
    if (result == 0 && takes_over)
        timers_set_paused(slot, PAUSED_BY_STACK, !take_over(slot));
    if (takes_over)
        kernel_unchecked(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    return result;
}
