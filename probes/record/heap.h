/* Samples allocations, whichever allocator makes them. Safe in a signal handler. */
#pragma once

#include "probes/record/heap_filter.h"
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
