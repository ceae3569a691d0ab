/* For hosts that a test leads from step to step. */
#pragma once

#include "../answers/answer.h"

/* Says that a step is done, and waits for a byte on standard input, or its end. */
static inline void step_done(const char *step) {
    char byte;
    printf("did %s\n", step);
    fflush(stdout);
    CHECK(read(STDIN_FILENO, &byte, 1) >= 0, "read: %m");
}

/* Keeps the compiler from dropping an allocation, or making the call before this a jump. */
static inline void *used(void *block) {
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}
