/* Keeps an alternate stack of ours installed in each thread, so that no sample touches the host's
 * memory, and shows the host the one that it set. Safe in a signal handler. */
#pragma once

#include "probes/base/thread_slots.h"

/* sigreturn installs a frame's uc_stack, unless that has a flag which the kernel refuses. */
enum { STACK_NOT_TO_RESTORE = 0x100 };

/* These three are for the calling thread. */

void signal_stacks_install(struct thread_slot *slot);
/* Installs the host's stack again. False where ours is in use, so the slot cannot be reused. */
bool signal_stacks_remove(struct thread_slot *slot);
/* sigaltstack, as the host sees it. */
int signal_stacks_change(const stack_t *stack, stack_t *old);

/* By the kernel's rule, for a stack pointer. */
static inline bool signal_stack_holds(const stack_t *stack, uintptr_t pointer) {
    return pointer - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

static inline bool signal_stacks_runs_on_hosts(const struct thread_slot *slot) {
    return slot && signal_stack_holds(&slot->host_signal_stack, cpu_stack_pointer(NULL));
}

static inline stack_t signal_stacks_of_host(const struct thread_slot *slot) {
    return slot->host_signal_stack.ss_size ? slot->host_signal_stack
                                           : (stack_t){.ss_flags = SS_DISABLE};
}
