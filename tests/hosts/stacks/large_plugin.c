/* A library with more symbols than the collector reads by itself. run() never ends, and nearly
 * every sample of it lands on an address that is new. */

/* The functions are one instruction each, and run into one another. */
__asm__(".text\n"
        ".macro function\n"
        ".type large_\\@, @function\n"
        "large_\\@: pause\n"
        ".size large_\\@, . - large_\\@\n"
        ".endm\n"
        ".globl run\n"
        "run: .cfi_startproc\n"
        "0:\n"
        ".rept 250000\n"
        "function\n"
        ".endr\n"
        "jmp 0b\n"
        ".cfi_endproc\n");
