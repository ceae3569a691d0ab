#include "probes/cpu/signals.h"

#include <stddef.h>

/* A frame is a return address, the kernel's ucontext, a siginfo, and then the FPU's state. */
#define KERNEL_CONTEXT_BYTES 304

enum { FPU_ALIGNMENT = 64, FPU_NOTE_OFFSET = 464 };

_Static_assert(offsetof(ucontext_t, uc_stack.ss_sp) == 16 &&
                   offsetof(ucontext_t, uc_stack.ss_size) == 32 && sizeof(struct delivery) == 40,
               "the entries use these numbers");

extern const char delivery_written[] __attribute__((visibility("hidden")));

/* Up to delivery_written, %rsp, %rdi and %rdx are as the kernel left them and %r11 is the entry's
 * number: cpu_find_early_delivery counts on that. The handler is jumped to, so no frame of ours
 * lies between it and the kernel's. */
// clang-format off
__asm__(
    ".pushsection .text\n"
    ".globl cpu_handler_entries, cpu_signal_return\n"
    ".hidden cpu_handler_entries, cpu_signal_return\n"
    ".balign 16\n"
    "cpu_handler_entries:\n"
    "    .cfi_startproc\n"
    "    .set .Lentry, 0\n"
    "    .rept " STRING_OF(HANDLER_ENTRIES) "\n"
    "    endbr64\n"
    "    mov $.Lentry, %r11d\n"
    "    jmp 1f\n"
    "    .balign 16\n"
    "    .set .Lentry, .Lentry + 1\n"
    "    .endr\n"
    "1:  lea 8(%rsp), %rax\n"
    "    cmp %rax, %rdx\n"
    "    jne 2f\n"
    "    add $" STRING_OF(KERNEL_CONTEXT_BYTES) ", %rax\n"
    "    cmp %rax, %rsi\n"
    "    jne 2f\n"
    "    mov 32(%rdx), %rax\n"
    "    cmp $" STRING_OF(SIGNAL_STACK_BYTES) ", %rax\n"
    "    jne 2f\n"
    "    add 16(%rdx), %rax\n"
    "    mov (%rax), %rcx\n"
    "    mov %rcx, -40(%rsp)\n"
    "    mov %r11, -32(%rsp)\n"
    "    mov %rdi, -24(%rsp)\n"
    "    mov %rax, -16(%rsp)\n"
    "    mov %rsp, -8(%rsp)\n"
    "    lea -40(%rsp), %rcx\n"
    "    mov %rcx, (%rax)\n"
    "delivery_written:\n"
    "    mov %rcx, %rsp\n"
    "    .cfi_adjust_cfa_offset 40\n"
    "    mov %rsp, %rdi\n"
    "    call signal_frames_place\n"
    "    mov 8(%rsp), %r11\n"
    "    mov 16(%rsp), %rdi\n"
    "    mov 24(%rsp), %rcx\n"
    "    mov %rax, %rsp\n"
    "    .cfi_adjust_cfa_offset -40\n"
    "    movq $0, (%rcx)\n"
    "    lea 8(%rsp), %rdx\n"
    "    lea " STRING_OF(KERNEL_CONTEXT_BYTES) "(%rdx), %rsi\n"
    "2:  lea host_handlers(%rip), %rcx\n"
    "    xor %eax, %eax\n"
    "    jmp *(%rcx, %r11, 8)\n"
    "    .cfi_endproc\n"
    "    nop\n"
    "cpu_signal_return:\n"
    "    mov $" STRING_OF(SYS_rt_sigreturn) ", %rax\n"
    "    syscall\n"
    ".popsection\n");
// clang-format on

bool cpu_find_early_delivery(const ucontext_t *context, struct delivery *delivery) {
    const greg_t *registers = context->uc_mcontext.gregs;
    uintptr_t offset = (uintptr_t)registers[REG_RIP] - (uintptr_t)cpu_handler_entries;
    uintptr_t frame = (uintptr_t)registers[REG_RSP], entry = offset / HANDLER_ENTRY_BYTES;
    if (offset >= (uintptr_t)delivery_written - (uintptr_t)cpu_handler_entries ||
        (ucontext_t *)registers[REG_RDX] != cpu_frame_context(frame))
        return false;
    delivery->entry = entry < HANDLER_ENTRIES ? entry : (uint64_t)registers[REG_R11];
    delivery->number = (uint64_t)registers[REG_RDI];
    delivery->frame = frame;
    return true;
}

static uintptr_t fpu_state_of(uintptr_t frame) {
    return (uintptr_t)cpu_frame_context(frame)->uc_mcontext.fpregs;
}

static const struct _fpx_sw_bytes *fpu_note_of(uintptr_t frame) {
    return (const void *)(fpu_state_of(frame) + FPU_NOTE_OFFSET);
}

bool cpu_frame_is_movable(uintptr_t frame) {
    return fpu_state_of(frame) > frame && fpu_note_of(frame)->magic1 == FP_XSTATE_MAGIC1;
}

uintptr_t cpu_frame_below(uintptr_t frame, uintptr_t top) {
    uintptr_t fpu_state =
        (top - fpu_note_of(frame)->extended_size) & ~(uintptr_t)(FPU_ALIGNMENT - 1);
    return fpu_state - (fpu_state_of(frame) - frame);
}

void cpu_copy_frame(uintptr_t to, uintptr_t from) {
    size_t fpu_offset = fpu_state_of(from) - from;
    cpu_copy((void *)to, (const void *)from, fpu_offset + fpu_note_of(from)->extended_size);
    cpu_frame_context(to)->uc_mcontext.fpregs = (fpregset_t)(to + fpu_offset);
}

void cpu_enter_handler(ucontext_t *context, const struct delivery *delivery, uintptr_t frame) {
    greg_t *registers = context->uc_mcontext.gregs;
    /* A handler starts with the registers of the code that it interrupted. */
    cpu_copy(registers, cpu_frame_context(frame)->uc_mcontext.gregs, REG_RIP * sizeof *registers);
    registers[REG_RIP] = (greg_t)host_handlers[delivery->entry];
    registers[REG_RSP] = (greg_t)frame;
    registers[REG_RDI] = (greg_t)delivery->number;
    registers[REG_RDX] = (greg_t)cpu_frame_context(frame);
    registers[REG_RSI] = registers[REG_RDX] + KERNEL_CONTEXT_BYTES;
    registers[REG_RAX] = 0;
}

bool cpu_has_shadow_stack(void) {
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer)); /* Does nothing where there is none. */
    return pointer;
}
