/* Samples come by the signal that glibc reserves for setuid across threads. glibc lets no program
 * handle, block, ignore or wait for it, so every signal that a program can use stays its own. */
#pragma once

#include <signal.h>
#include <stdint.h>

enum { CANCEL_SIGNAL = __SIGRTMIN, SAMPLE_SIGNAL = __SIGRTMIN + 1 };

static inline uint64_t signal_bit(int number) {
    return UINT64_C(1) << (number - 1);
}
