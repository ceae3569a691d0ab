/* Arithmetic on values that came from outside, and so may be anything. */
#pragma once

#include <stdint.h>
#include <sys/param.h>

#define CLAMP(value, low, high) MAX(low, MIN(value, high))

/* Sums wrap round rather than overflow, so adding and then subtracting always cancels. */
static inline int64_t wrapping_add(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t wrapping_subtract(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static inline int64_t magnitude(int64_t value) {
    return value == INT64_MIN ? INT64_MAX : value < 0 ? -value : value;
}

/* The nearest integer that fits; zero for NaN. */
static inline int64_t rounded(double value) {
    if (value > -9.2e18 && value < 9.2e18)
        return (int64_t)(value + (value < 0 ? -0.5 : 0.5));
    return value > 0 ? INT64_MAX : value < 0 ? -INT64_MAX : 0;
}

static inline double percent(int64_t part, int64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* The next number in [0, 1) of a repeatable sequence. */
static inline double random_fraction(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)(*state >> 11) * 0x1p-53;
}
