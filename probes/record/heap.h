/* Samples allocations, whichever allocator makes them. Safe in a signal handler. */
#pragma once

#include "probes/ring/ring.h"

/* The fast path: false where heap_sampled must be told of this allocation. */
static inline bool heap_skips(size_t size) {
    if (!LIKELY(size < self.heap_countdown))
        return false;
    self.heap_countdown -= size;
    return true;
}

/* After an allocation that heap_skips did not skip. Returns `block`, which may be NULL. */
void *heap_sampled(void *block, size_t size);

static inline _Atomic uint8_t *heap_filter_of(const void *block) {
    return &image.heap_filter[(uintptr_t)block >> 4 & (HEAP_FILTER_SIZE - 1)];
}

void heap_filter_adjust(const void *block, int change);

/* The fast path of a free: false for nearly every block that was not sampled. */
static inline bool heap_may_track(const void *block) {
    return !LIKELY(atomic_load_explicit(heap_filter_of(block), memory_order_relaxed) == 0);
}

/* Before a block is freed, since another thread may get its address at once. */
void heap_freeing(const void *block);

/* A free that may not happen, as in realloc: begun before the attempt, and ended after it. */
struct heap_release {
    struct ring_draft draft;
    bool was_tracked;
};

struct heap_release heap_begin_release(const void *block);
void heap_end_release(struct heap_release release, const void *block, bool was_freed);

/* Makes the calling thread's next allocation look at the settings. */
static inline void heap_restart_countdown(void) {
    self.heap_countdown = self.heap_rest = self.heap_rate = 0;
}
