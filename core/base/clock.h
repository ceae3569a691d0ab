/* Clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* Returns -1 where the clock cannot be read. */
static inline int64_t clock_read(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * SECOND + time.tv_nsec : -1;
}

static inline int64_t clock_now(void) {
    return clock_read(CLOCK_MONOTONIC);
}

/* The time left until `deadline`, as a timeout for poll. */
static inline int clock_timeout_ms(int64_t deadline) {
    int64_t left = (deadline - clock_now()) / MILLISECOND + 1;
    return left < 0 ? 0 : left > 60000 ? 60000 : (int)left;
}
