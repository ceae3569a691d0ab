/* For programs with known answers. Each prints what it measured of itself, as "name value" lines.
 */
#pragma once

#include "../host.h"

/* Above 1 under emulation, where system calls cost far more. */
#ifndef SLOWNESS
#define SLOWNESS 1
#endif

#define NAMED __attribute__((noinline))

static inline double thread_cpu(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Computes in the caller's own frame, and gives the CPU time that it took. */
#define COMPUTE(seconds)                                                      \
    ({                                                                        \
        double began_ = thread_cpu(), now_;                                   \
        do                                                                    \
            for (volatile int spin_ = 0; spin_ < 10000 * SLOWNESS; spin_++) { \
            }                                                                 \
        while ((now_ = thread_cpu()) < began_ + (seconds));                   \
        now_ - began_;                                                        \
    })

static inline double number_argument(int argc, char **argv, int index, double otherwise) {
    return argc > index ? strtod(argv[index], NULL) : otherwise;
}

static inline void sleep_for(double seconds) {
    struct timespec time = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    CHECK(nanosleep(&time, NULL) == 0, "nanosleep: %m");
}

/* Says that the program has got this far, and waits until standard input is closed. */
static inline void stand_by(void) {
    char byte;
    puts("ready");
    fflush(stdout);
    while (read(STDIN_FILENO, &byte, 1) > 0) {
    }
}
