/* signals.h on x86-64. */
#pragma once

/* The return address is in the frame. */
struct entry_registers {};

static inline ucontext_t *cpu_frame_context(uintptr_t frame) {
    return (ucontext_t *)(frame + sizeof(void *));
}

static inline bool cpu_call_is_interrupted(const ucontext_t *context) {
    greg_t result = context->uc_mcontext.gregs[REG_RAX];
    return result == -EINTR || result == SYS_restart_syscall;
}

/* A handler inherits the flag that makes unaligned accesses fault; sigreturn puts it back. */
static inline void cpu_allow_misalignment(void) {
    __asm__ volatile("lea -128(%%rsp), %%rsp\n pushf\n andl $~0x40000, (%%rsp)\n popf\n"
                     "lea 128(%%rsp), %%rsp"
                     :
                     :
                     : "cc", "memory");
}
