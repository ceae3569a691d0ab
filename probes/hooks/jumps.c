/* Hooks on longjmp, by which a signal handler can take its thread out of a wait for a lock, and off
 * an alternate stack that the kernel does not know of. */
#include "probes/libc/real.h"
#include "probes/record/lock_accounts.h"
#include "probes/signals/signal_stacks.h"

/* Named by a label, since _FORTIFY_SOURCE makes the header rename all of them to the last. */
#define JUMP_HOOK(name, forwarded)                                           \
    EXPORT void hook_##name(sigjmp_buf target, int value) __asm__(#name);    \
    EXPORT void hook_##name(sigjmp_buf target, int value) {                  \
        lock_account_abandon();                                              \
        ((void (*)(struct __jmp_buf_tag *, int))(forwarded))(target, value); \
    }

JUMP_HOOK(longjmp, REAL(longjmp))
JUMP_HOOK(_longjmp, REAL(_longjmp))
JUMP_HOOK(siglongjmp, REAL(siglongjmp))
/* __longjmp_chk aborts a jump to a lower address unless the kernel reports an alternate stack in
 * use, and the kernel does not know the host's. */
JUMP_HOOK(__longjmp_chk,
          signal_stacks_runs_on_hosts(self.slot) ? REAL(siglongjmp) : REAL(__longjmp_chk))
