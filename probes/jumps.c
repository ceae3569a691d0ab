/* Hooks on longjmp, by which a signal handler can take its thread out of a wait for a lock, and off
 * an alternate stack that the kernel does not know of. */
#include "probes/ledger.h"
#include "probes/next.h"
#include "probes/signal_stacks.h"

/* Named by a label, since _FORTIFY_SOURCE makes the header rename all of them to the last. */
#define JUMP_HOOK(name, real)                                             \
    EXPORT void hook_##name(sigjmp_buf target, int value) __asm__(#name); \
    EXPORT void hook_##name(sigjmp_buf target, int value) {               \
        ledger_abandon();                                                 \
        ((void (*)(struct __jmp_buf_tag *, int))(real))(target, value);   \
    }

JUMP_HOOK(longjmp, NEXT(longjmp))
JUMP_HOOK(_longjmp, NEXT(_longjmp))
JUMP_HOOK(siglongjmp, NEXT(siglongjmp))
/* It aborts a jump to a lower address unless the kernel says that an alternate stack is in use. */
JUMP_HOOK(__longjmp_chk,
          signal_stacks_runs_on_hosts(self.slot) ? NEXT(siglongjmp) : NEXT(__longjmp_chk))
