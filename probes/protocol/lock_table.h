/* What the probes know of locks, semaphores and futexes, for the collector to name them by.
 *
 * A lock gets an entry when it is initialized or first waited for, and loses it when it is
 * destroyed, initialized again or freed. Its first wait gives it a serial number, so a lock's id,
 * which is its address and that number, is not that of a later lock at the same address. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LOCK_BUCKETS = 256,
    LOCK_BUCKET_ENTRIES = 8,
    /* Locks this close share a bucket, so that those within a freed block are quick to find. */
    LOCK_GRANULE_BYTES = 256,
    LOCK_LOG_ENTRIES = 512,
    LOCK_LOG_PER_CALLER = 8,
    LOCK_ADDRESS_BITS = 48,
    LOCK_SERIAL_MAX = 0x7fff,
};

#define LOCK_ADDRESS_MASK ((UINT64_C(1) << LOCK_ADDRESS_BITS) - 1)
/* In an entry's id: the heap filter has been marked, so that the lock's free is seen. */
#define LOCK_WATCHED (UINT64_C(1) << 63)

/* In an origin: a semaphore that began with permits. It limits work, where another announces it. */
#define LOCK_HAD_PERMITS (UINT64_C(1) << 63)

struct lock_entry {
    _Atomic uint64_t id; /* 0 in an unused entry. */
    /* The return address of the call that initialized it, below 1 + its place in the log. Either
     * may be 0. */
    _Atomic uint64_t origin;
};

struct lock_table {
    struct lock_entry buckets[LOCK_BUCKETS][LOCK_BUCKET_ENTRIES];
    /* The return addresses of each caller's first few initializations, in order. That order is the
     * same from run to run, which the order of the first waits is not. */
    _Atomic uint64_t log[LOCK_LOG_ENTRIES];
};

static inline size_t lock_bucket_of(uint64_t address) {
    return (address / LOCK_GRANULE_BYTES * 0x9e3779b97f4a7c15u >> 40) % LOCK_BUCKETS;
}

/* Returns the entry's place in its bucket, and its id; or LOCK_BUCKET_ENTRIES. */
static inline size_t lock_bucket_find(const struct lock_entry *bucket, uint64_t address,
                                      uint64_t *id) {
    size_t place = 0;
    while (place < LOCK_BUCKET_ENTRIES && ((*id = bucket[place].id) & LOCK_ADDRESS_MASK) != address)
        place++;
    return place;
}
