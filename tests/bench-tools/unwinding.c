/* Times the unwinder, with warm caches, on this program's own stack. Prints nanoseconds a frame. */
#include "core/base/clock.h"
#include "core/unwind/unwinder.h"
#include "probes/cpu/cpu.h"

#include <stdio.h>
#include <unistd.h>

enum { DEPTH = 30, REPEATS = 200000 };

extern void *__libc_stack_end;

__attribute__((noinline)) static double time_unwinding(void) {
    static struct model model;
    static struct binaries binaries;
    static frame_id frames[STACK_MAX_DEPTH];
    struct code_map code = {.binaries = &binaries};
    struct ring_stack saved = {0};
    model_init(&model, 0);
    binaries_init(&binaries, &model);
    code_map_use_thread(&code, getpid(), getpid());
    code_map_read(&code, 0, false);

    cpu_save_registers(&saved);
    uint64_t sp = saved.registers[REGISTER_STACK];
    struct stack_memory memory = {(const uint8_t *)sp, sp, (uintptr_t)__libc_stack_end - sp};
    struct unwind_input input = {.registers.known = saved.known_registers, .memory = &memory};
    memcpy(input.registers.values, saved.registers, sizeof saved.registers);
    struct unwind_result result = unwind_stack(&code, &input);
    int64_t began = clock_now();
    for (int i = 0; i < REPEATS; i++)
        result = unwind_stack(&code, &input);
    double each = (double)(clock_now() - began) / REPEATS;
    return result.is_whole ? each / (double)stacks_frames(&model.stacks, result.stack, frames) : -1;
}

/* It keeps values in saved registers, as real functions do, so that each step restores them. */
__attribute__((noinline)) static double descend(int depth) {
    double result = depth ? descend(depth - 1) : time_unwinding();
#if defined __x86_64__
    __asm__ volatile("" : "+x"(result) : : "rbx", "r12", "r13", "r14");
#elif defined __aarch64__
    __asm__ volatile("" : "+w"(result) : : "x19", "x20", "x21", "x22");
#endif
    return result;
}

int main(void) {
    double nanoseconds = descend(DEPTH);
    printf("%.1f\n", nanoseconds);
    return nanoseconds < 0;
}
