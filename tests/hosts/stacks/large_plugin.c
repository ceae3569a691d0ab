/* A library with more symbols than the collector reads by itself. run() never ends, and nearly
 * every sample of it lands on an address that is new. */

#if defined __x86_64__
#define SLOW_INSTRUCTION "pause"
#define JUMP "jmp"
#elif defined __aarch64__
#define SLOW_INSTRUCTION "isb"
#define JUMP "b"
#endif

/* The functions are one instruction each, and run into one another. */
__asm__(".text\n"
        ".macro function\n"
        ".type large_\\@, @function\n"
        "large_\\@: " SLOW_INSTRUCTION "\n"
        ".size large_\\@, . - large_\\@\n"
        ".endm\n"
        ".globl run\n"
        "run: .cfi_startproc\n"
        "0:\n"
        ".rept 250000\n"
        "function\n"
        ".endr\n" JUMP " 0b\n"
        ".cfi_endproc\n");
