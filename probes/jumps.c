/* Hooks on longjmp, by which a signal handler can take its thread out of a wait for a lock. */
#include "probes/ledger.h"
#include "probes/next.h"

/* Named by a label, since _FORTIFY_SOURCE makes the header rename all of them to the last. */
#define JUMP_HOOK(name)                                                     \
    EXPORT void hook_##name(sigjmp_buf target, int value) __asm__(#name);   \
    EXPORT void hook_##name(sigjmp_buf target, int value) {                 \
        ledger_abandon();                                                   \
        ((void (*)(struct __jmp_buf_tag *, int))NEXT(name))(target, value); \
    }

JUMP_HOOK(longjmp)
JUMP_HOOK(_longjmp)
JUMP_HOOK(siglongjmp)
JUMP_HOOK(__longjmp_chk)
