/* signals.h on arm64. */
#pragma once

struct entry_registers {
    uint64_t link; /* The handler's return address. */
};

static inline ucontext_t *cpu_frame_context(uintptr_t frame) {
    return (ucontext_t *)(frame + sizeof(siginfo_t));
}

static inline bool cpu_call_is_interrupted(const ucontext_t *context) {
    const mcontext_t *registers = &context->uc_mcontext;
    return (long)registers->regs[0] == -EINTR || registers->regs[8] == SYS_restart_syscall;
}

/* A program cannot make unaligned accesses fault. */
static inline void cpu_allow_misalignment(void) {}
