/* Marks on addresses, so that most frees need look no further. Each free reads one bit of 8 KiB,
 * which stay in the cache beside the host's data. Safe in a signal handler. */
#pragma once

#include "probes/base/state.h"

/* Addresses 1 MiB apart share a place. */
static inline size_t heap_filter_place(const void *block) {
    return (uintptr_t)block >> 4 & (HEAP_FILTER_SIZE - 1);
}

/* The fast path of a free: false for nearly every block that has no mark. */
static inline bool heap_may_track(const void *block) {
    const _Atomic uint64_t *words = image.heap_filter.bits;
    uint64_t bits =
        atomic_load_explicit(words + heap_filter_place(block) / 64, memory_order_relaxed);
    return !LIKELY(!(bits >> ((uintptr_t)block >> 4) % 64 & 1));
}

/* False where the mark may not show until another thread has finished unmarking the same place.
 * It counts either way. */
bool heap_filter_mark(const void *block);
void heap_filter_unmark(const void *block);
void heap_filter_clear(void);
