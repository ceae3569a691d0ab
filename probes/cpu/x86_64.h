/* cpu.h on x86-64. */
#pragma once

enum { RED_ZONE_BYTES = 128, HAS_OLD_SYMBOL_VERSIONS = true, OLD_THREADS_FLAG_OFFSET = 24 };

#define SECCOMP_ARCHITECTURE AUDIT_ARCH_X86_64
#define RELOCATION_CALL R_X86_64_JUMP_SLOT
#define RELOCATION_POINTER R_X86_64_GLOB_DAT

#define CPU_ACCESS(path, mode) access, path, mode
#define CPU_DUP2(from, to) dup2, from, to
#define CPU_EPOLL_WAIT(epoll) epoll_wait, epoll
#define CPU_MKDIR(path, mode) mkdir, path, mode
#define CPU_POLL(fds, count) poll, fds, count
#define CPU_READLINK(path, text, size) readlink, path, text, size
#define CPU_RENAME(from, to) rename, from, to
#define CPU_UNLINK(path) unlink, path

static inline long cpu_syscall(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define CPU_EXPORT_JUMP(name, chooser)                                                 \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name \
            ":\n.cfi_startproc\nendbr64\nsub $8, %rsp\n.cfi_adjust_cfa_offset 8\n"     \
            "call " #chooser "\nadd $8, %rsp\n.cfi_adjust_cfa_offset -8\njmp *%rax\n"  \
            ".cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

static inline uint64_t cpu_counter(void) {
    return __builtin_ia32_rdtsc();
}

static inline uint64_t cpu_ticks_in_microsecond(void) {
    return 2000;
}

static inline void cpu_copy(void *to, const void *from, size_t size) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

__attribute__((always_inline)) static inline void cpu_save_registers(struct ring_stack *stack) {
    __asm__ volatile("mov %%rbx, 3*8(%0)\n mov %%rbp, 6*8(%0)\n mov %%rsp, 7*8(%0)\n"
                     "mov %%r12, 12*8(%0)\n mov %%r13, 13*8(%0)\n mov %%r14, 14*8(%0)\n"
                     "mov %%r15, 15*8(%0)\n lea 0(%%rip), %%rax\n mov %%rax, 16*8(%0)\n"
                     :
                     : "d"(stack->registers)
                     : "rax", "memory");
    stack->known_registers = 0x1f0c8;
}

static inline void cpu_copy_context(struct ring_stack *stack, const ucontext_t *context) {
    static const uint8_t order[RING_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (unsigned i = 0; i < RING_REGISTERS; i++)
        stack->registers[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
    stack->known_registers = (1u << RING_REGISTERS) - 1;
}

__attribute__((always_inline)) static inline uintptr_t
cpu_stack_pointer(const ucontext_t *context) {
    uintptr_t pointer;
    __asm__ volatile("mov %%rsp, %0" : "=r"(pointer));
    return context ? (uintptr_t)context->uc_mcontext.gregs[REG_RSP] : pointer;
}
