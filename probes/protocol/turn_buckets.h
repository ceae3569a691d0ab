/* The buckets of a histogram of lengths, for the probes and the model alike. The edges are round
 * decimal numbers, 6 to 14% apart, and include those of Prometheus's default buckets. Recordings
 * store bucket numbers, so the edges never change. Safe in a signal handler. */
#pragma once

#include <stdint.h>

enum {
    TURN_DECADE_BUCKETS = 24,
    TURN_DECADES = 11, /* From 100 ns. The first bucket starts at 0, and the last has no end. */
    TURN_BUCKETS = TURN_DECADES * TURN_DECADE_BUCKETS,
};

/* In hundredths of the decade's start. */
static const uint16_t turn_decade_edges[TURN_DECADE_BUCKETS] = {
    100, 110, 120, 130, 140, 160, 180, 200, 225, 250, 275, 300,
    330, 360, 400, 450, 500, 550, 600, 650, 700, 750, 800, 900};

/* A bucket holds the lengths above its start, up to and including the next one's start. */
static inline int64_t turn_bucket_start(unsigned bucket) {
    int64_t start = bucket ? turn_decade_edges[bucket % TURN_DECADE_BUCKETS] : 0;
    for (unsigned decade = bucket / TURN_DECADE_BUCKETS; decade; decade--)
        start *= 10;
    return start;
}

static inline unsigned turn_bucket_of(int64_t nanoseconds) {
    /* A table, by twentieths of the decade's start, since a search costs as much as a clock read.
     */
    static const uint8_t steps[200] = {
        [22 ... 23] = 1,    [24 ... 25] = 2,    [26 ... 27] = 3,    [28 ... 31] = 4,
        [32 ... 35] = 5,    [36 ... 39] = 6,    [40 ... 44] = 7,    [45 ... 49] = 8,
        [50 ... 54] = 9,    [55 ... 59] = 10,   [60 ... 65] = 11,   [66 ... 71] = 12,
        [72 ... 79] = 13,   [80 ... 89] = 14,   [90 ... 99] = 15,   [100 ... 109] = 16,
        [110 ... 119] = 17, [120 ... 129] = 18, [130 ... 139] = 19, [140 ... 149] = 20,
        [150 ... 159] = 21, [160 ... 179] = 22, [180 ... 199] = 23};
    uint64_t rest = nanoseconds > 0 ? (uint64_t)(nanoseconds - 1) / 5 : 0;
    unsigned first = 0;
    for (; rest >= sizeof steps; rest /= 10)
        first += TURN_DECADE_BUCKETS;
    return first < TURN_BUCKETS ? first + steps[rest] : TURN_BUCKETS - 1;
}
