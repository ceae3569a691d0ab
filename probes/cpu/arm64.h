/* cpu.h on arm64. */
#pragma once

enum { RED_ZONE_BYTES = 0, HAS_OLD_SYMBOL_VERSIONS = false, OLD_THREADS_FLAG_OFFSET = 0 };

#define SECCOMP_ARCHITECTURE AUDIT_ARCH_AARCH64
#define RELOCATION_CALL R_AARCH64_JUMP_SLOT
#define RELOCATION_POINTER R_AARCH64_GLOB_DAT

#define CPU_ACCESS(path, mode) faccessat, AT_FDCWD, path, mode
#define CPU_DUP2(from, to) dup3, from, to
#define CPU_EPOLL_WAIT(epoll) epoll_pwait, epoll
#define CPU_MKDIR(path, mode) mkdirat, AT_FDCWD, path, mode
#define CPU_POLL(fds, count) ppoll, fds, count
#define CPU_READLINK(path, text, size) readlinkat, AT_FDCWD, path, text, size
#define CPU_RENAME(from, to) renameat, AT_FDCWD, from, AT_FDCWD, to
#define CPU_UNLINK(path) unlinkat, AT_FDCWD, path

static inline long cpu_syscall(long number, long a, long b, long c, long d, long e, long f) {
    register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    register long x8 __asm__("x8") = number;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
                     : "memory");
    return x0;
}

/* Under BTI, an indirect branch must land on a `bti c`, and a jump to one must use x16 or x17. */
#define LANDING_PAD "hint #34\n"

#define CPU_EXPORT_JUMP(name, chooser)                                                            \
    __asm__(".pushsection .text\n.balign 4\n.globl " #name "\n.type " #name ", %function\n" #name \
            ":\n.cfi_startproc\n" LANDING_PAD "stp x29, x30, [sp, #-16]!\n"                       \
            ".cfi_def_cfa_offset 16\n.cfi_offset 29, -16\n.cfi_offset 30, -8\nbl " #chooser       \
            "\nldp x29, x30, [sp], #16\n.cfi_def_cfa_offset 0\n.cfi_restore 29\n"                 \
            ".cfi_restore 30\nmov x16, x0\nbr x16\n"                                              \
            ".cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

static inline uint64_t cpu_counter(void) {
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

static inline uint64_t cpu_ticks_in_microsecond(void) {
    uint64_t hertz;
    __asm__ volatile("mrs %0, cntfrq_el0" : "=r"(hertz));
    return hertz / 1000000 + 1;
}

static inline void cpu_copy(void *to, const void *from, size_t size) {
    uint64_t low, high;
    __asm__ volatile("1: cmp %2, #16\n b.lo 2f\n ldp %3, %4, [%1], #16\n stp %3, %4, [%0], #16\n"
                     "sub %2, %2, #16\n b 1b\n"
                     "2: cbz %2, 3f\n ldrb %w3, [%1], #1\n strb %w3, [%0], #1\n"
                     "sub %2, %2, #1\n b 2b\n3:"
                     : "+r"(to), "+r"(from), "+r"(size), "=&r"(low), "=&r"(high)
                     :
                     : "cc", "memory");
}

__attribute__((always_inline)) static inline void cpu_save_registers(struct ring_stack *stack) {
    __asm__ volatile("stp x19, x20, [%0, #19*8]\n stp x21, x22, [%0, #21*8]\n"
                     "stp x23, x24, [%0, #23*8]\n stp x25, x26, [%0, #25*8]\n"
                     "stp x27, x28, [%0, #27*8]\n stp x29, x30, [%0, #29*8]\n"
                     "mov x16, sp\n adr x17, .\n stp x16, x17, [%0, #31*8]\n"
                     :
                     : "r"(stack->registers)
                     : "x16", "x17", "memory");
    stack->known_registers = UINT64_C(0x1fff80000);
}

static inline void cpu_copy_context(struct ring_stack *stack, const ucontext_t *context) {
    /* sp and pc follow x30, as they do in DWARF. */
    cpu_copy(stack->registers, context->uc_mcontext.regs, sizeof stack->registers);
    stack->known_registers = (UINT64_C(1) << RING_REGISTERS) - 1;
}

__attribute__((always_inline)) static inline uintptr_t
cpu_stack_pointer(const ucontext_t *context) {
    uintptr_t pointer;
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
    return context ? (uintptr_t)context->uc_mcontext.sp : pointer;
}
