#include "probes/cpu/signals.h"

#include <stddef.h>

/* A frame is a siginfo, a ucontext, whatever of the vector registers did not fit in that, and a
 * frame record. A handler starts with sp at the frame, x29 at the record and x30 at the code that
 * calls sigreturn. x1 and x2 are set only under SA_SIGINFO. */
#define MIN_FRAME_BYTES 4688
#define MAX_FRAME_BYTES 0x40000
#define SIGRETURN_FIRST_INSTRUCTION 0xd2801168 /* mov x8, #SYS_rt_sigreturn */

enum { FRAME_RECORD_BYTES = 16, ENTRY_STACK_BYTES = 64, PSTATE_BRANCH_TYPE = 3 << 10 };

_Static_assert(sizeof(siginfo_t) == 128 && 128 + sizeof(ucontext_t) == MIN_FRAME_BYTES &&
                   offsetof(ucontext_t, uc_stack.ss_sp) == 16 &&
                   offsetof(ucontext_t, uc_stack.ss_size) == 32 && sizeof(struct delivery) == 48,
               "the entries use these numbers");

extern const char delivery_reserved[] __attribute__((visibility("hidden")));
extern const char delivery_written[] __attribute__((visibility("hidden")));

/* Up to delivery_written, x0, x29 and x30 are as the kernel left them and x17 is the entry's
 * number, and so is sp up to delivery_reserved: cpu_find_early_delivery counts on that. With no red
 * zone, the delivery is lost once sp is back at the frame. It ends short of the frame, so that it
 * then does not count as under way. */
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
         LANDING_PAD
    "    mov x17, #.Lentry\n"
    "    b 1f\n"
    "    .balign 16\n"
    "    .set .Lentry, .Lentry + 1\n"
    "    .endr\n"
    "1:  mov x9, sp\n"
    "    sub x10, x29, x9\n"
    "    mov x11, #" STRING_OF(MIN_FRAME_BYTES) "\n"
    "    sub x10, x10, x11\n"
    "    cmp x10, #" STRING_OF(MAX_FRAME_BYTES) "\n"
    "    b.hs 2f\n"
    "    ldr x10, [x9, #128 + 32]\n"
    "    mov x11, #" STRING_OF(SIGNAL_STACK_BYTES) " & 0xffff\n"
    "    movk x11, #" STRING_OF(SIGNAL_STACK_BYTES) " >> 16, lsl #16\n"
    "    cmp x10, x11\n"
    "    b.ne 2f\n"
    "    ldr w11, [x30]\n"
    "    mov w12, #" STRING_OF(SIGRETURN_FIRST_INSTRUCTION) " & 0xffff\n"
    "    movk w12, #" STRING_OF(SIGRETURN_FIRST_INSTRUCTION) " >> 16, lsl #16\n"
    "    cmp w11, w12\n"
    "    b.ne 2f\n"
    "    ldr x11, [x9, #128 + 16]\n"
    "    add x10, x10, x11\n"
    "    sub sp, sp, #64\n"
    "    .cfi_def_cfa_offset 64\n"
    "delivery_reserved:\n"
    "    ldr x11, [x10]\n"
    "    stp x11, x17, [sp]\n"
    "    stp x0, x10, [sp, #16]\n"
    "    stp x9, x30, [sp, #32]\n"
    "    .cfi_offset 30, -24\n"
    "    mov x11, sp\n"
    "    str x11, [x10]\n"
    "delivery_written:\n"
    "    mov x0, sp\n"
    "    bl signal_frames_place\n"
    "    mov x1, x0\n"
    "    ldr x17, [sp, #8]\n"
    "    ldp x0, x10, [sp, #16]\n"
    "    ldp x9, x30, [sp, #32]\n"
    "    .cfi_restore 30\n"
    "    sub x29, x29, x9\n"
    "    add x29, x29, x1\n"
    "    mov sp, x1\n"
    "    .cfi_def_cfa_offset 0\n"
    "    str xzr, [x10]\n"
    "    add x2, x1, #128\n"
    "2:  adrp x16, host_handlers\n"
    "    add x16, x16, :lo12:host_handlers\n"
    "    ldr x16, [x16, x17, lsl #3]\n"
    "    br x16\n"
    "    .cfi_endproc\n"
    "    nop\n"
    "cpu_signal_return:\n"
    "    mov x8, #" STRING_OF(SYS_rt_sigreturn) "\n"
    "    svc #0\n"
    ".popsection\n");
// clang-format on

/* The entries' own test, of whether the kernel entered them or the host called them. */
static bool is_from_kernel(const mcontext_t *registers, uintptr_t frame) {
    return registers->regs[29] - frame - MIN_FRAME_BYTES < MAX_FRAME_BYTES &&
           cpu_frame_context(frame)->uc_stack.ss_size == SIGNAL_STACK_BYTES &&
           *(const uint32_t *)registers->regs[30] == SIGRETURN_FIRST_INSTRUCTION;
}

bool cpu_find_early_delivery(const ucontext_t *context, struct delivery *delivery) {
    const mcontext_t *registers = &context->uc_mcontext;
    uintptr_t offset = registers->pc - (uintptr_t)cpu_handler_entries;
    uintptr_t entry = offset / HANDLER_ENTRY_BYTES;
    uintptr_t frame =
        registers->sp + (registers->pc >= (uintptr_t)delivery_reserved ? ENTRY_STACK_BYTES : 0);
    if (offset >= (uintptr_t)delivery_written - (uintptr_t)cpu_handler_entries ||
        !is_from_kernel(registers, frame))
        return false;
    delivery->entry = entry < HANDLER_ENTRIES ? entry : registers->regs[17];
    delivery->number = registers->regs[0];
    delivery->frame = frame;
    delivery->registers.link = registers->regs[30];
    return true;
}

/* The ucontext ends in a list of records. This one points to those that lie beyond it. */
static struct extra_context *extra_context_of(uintptr_t frame) {
    mcontext_t *context = &cpu_frame_context(frame)->uc_mcontext;
    for (size_t at = 0; at + sizeof(struct extra_context) <= sizeof context->__reserved;) {
        struct _aarch64_ctx *record = (struct _aarch64_ctx *)(context->__reserved + at);
        if (record->magic == EXTRA_MAGIC)
            return (struct extra_context *)record;
        if (!record->size)
            break;
        at += record->size;
    }
    return NULL;
}

/* Where the frame record is, from the frame's start. */
static size_t record_offset(uintptr_t frame) {
    const struct extra_context *extra = extra_context_of(frame);
    size_t end = extra ? (extra->datap + extra->size - frame + 15) & ~(size_t)15 : 0;
    return end > MIN_FRAME_BYTES ? end : MIN_FRAME_BYTES;
}

/* The entries have already turned away a frame of any other layout. */
bool cpu_frame_is_movable(uintptr_t frame) {
    return true;
}

uintptr_t cpu_frame_below(uintptr_t frame, uintptr_t top) {
    return ((top - FRAME_RECORD_BYTES) & ~(uintptr_t)15) - record_offset(frame);
}

void cpu_copy_frame(uintptr_t to, uintptr_t from) {
    cpu_copy((void *)to, (const void *)from, record_offset(from) + FRAME_RECORD_BYTES);
    struct extra_context *extra = extra_context_of(to);
    if (extra)
        extra->datap += to - from;
}

void cpu_enter_handler(ucontext_t *context, const struct delivery *delivery, uintptr_t frame) {
    mcontext_t *registers = &context->uc_mcontext;
    /* A handler starts with the registers of the code that it interrupted. */
    cpu_copy(registers->regs, cpu_frame_context(frame)->uc_mcontext.regs, sizeof registers->regs);
    registers->pc = (uintptr_t)host_handlers[delivery->entry];
    registers->pstate &= ~(uint64_t)PSTATE_BRANCH_TYPE;
    registers->sp = frame;
    registers->regs[0] = delivery->number;
    registers->regs[1] = frame;
    registers->regs[2] = (uintptr_t)cpu_frame_context(frame);
    registers->regs[29] = frame + record_offset(frame);
    registers->regs[30] = delivery->registers.link;
    uintptr_t own_frame = (uintptr_t)context - sizeof(siginfo_t);
    cpu_copy((void *)(own_frame + record_offset(own_frame)), &registers->regs[29],
             FRAME_RECORD_BYTES);
}

/* The instruction is chkfeat, which clears the bit where there is a guarded control stack. */
bool cpu_has_shadow_stack(void) {
    register uint64_t features __asm__("x16") = 1;
    __asm__ volatile("hint #40" : "+r"(features));
    return !features;
}
