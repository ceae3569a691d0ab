/* Computes in assembly that has no unwind data: main;caller;with_locals;with_pushes, and
 * main;caller;bare. */
#include "shapes.h"

#define FUNCTION(name, body) \
    __asm__(".text; .type " #name ", @function; " #name ": " body "; .size " #name ", . - " #name)

#if defined __x86_64__
#define COUNT_DOWN "mov $1000000, %ecx; 1: dec %ecx; jnz 1b;"

FUNCTION(bare, COUNT_DOWN "ret");
FUNCTION(with_pushes, "push %rbp; xor %ebp, %ebp; push %r12;" COUNT_DOWN "pop %r12; pop %rbp; ret");
FUNCTION(with_locals, "push %rbx; sub $160, %rsp; call with_pushes; add $160, %rsp; pop %rbx; ret");
#elif defined __aarch64__
#define COUNT_DOWN "mov w9, #0x100000; 1: subs w9, w9, #1; b.ne 1b;"

FUNCTION(bare, COUNT_DOWN "ret");
FUNCTION(with_pushes,
         "stp x29, x19, [sp, #-16]!; mov x29, #0;" COUNT_DOWN "ldp x29, x19, [sp], #16; ret");
FUNCTION(with_locals, "stp x19, x30, [sp, #-16]!; sub sp, sp, #160; bl with_pushes;"
                      "add sp, sp, #160; ldp x19, x30, [sp], #16; ret");
#endif

void bare(void);
void with_locals(void);

KEEP_NAME static void caller(void) {
    for (double end = thread_cpu() + 0.2; thread_cpu() < end;) {
        bare();
        with_locals();
    }
}

int main(void) {
    caller();
    KEEP(0);
    return 0;
}
