#include "probes/record/heap.h"

#include "probes/base/random.h"
#include "probes/record/governor.h"
#include "probes/record/threads.h"
#include "probes/ring/capture.h"

/* However rare its samples, a thread looks at the settings again after this many bytes. */
enum { RECHECK_BYTES = 256 * 1024 };

SPARSE static struct site_loads loads;
static struct governor governor = {&loads, GOVERNOR_CHAIN_DIVISOR};

static struct heap_bucket *table_of(struct ring_header *ring) {
    return (struct heap_bucket *)((char *)ring + RING_HEADER_BYTES + image.data_bytes);
}

static bool untrack(struct ring_header *ring, const void *block) {
    _Atomic uint64_t *slot = block ? heap_table_find(table_of(ring), image.heap_buckets,
                                                     (uintptr_t)block, (uintptr_t)block)
                                   : NULL;
    if (!slot)
        return false;
    *slot = 0;
    ring->tracked_blocks--;
    heap_filter_unmark(block);
    return true;
}

static bool track(struct ring_header *ring, const void *block) {
    for (_Atomic uint64_t *slot;
         (slot = heap_table_find(table_of(ring), image.heap_buckets, (uintptr_t)block, 0));)
        if (atomic_compare_exchange_strong(slot, &(uint64_t){0}, (uintptr_t)block)) {
            ring->tracked_blocks++;
            if (heap_filter_mark(block))
                return true;
            /* Its free might go unseen, and would then look like a leak. */
            untrack(ring, block);
            return false;
        }
    state_report(FAILURE_HEAP_TABLE_FULL);
    return false;
}

/* Each further sixteenth of the table in use, past the first quarter, halves the sampling. */
static uint32_t thinning_for_room(const struct ring_header *ring) {
    uint32_t sixteenths = ring->tracked_blocks / (image.heap_buckets * HEAP_BUCKET_SLOTS / 16);
    return sixteenths > 4 && sixteenths <= 16 ? sixteenths - 4 : 0;
}

static void record(struct ring_header *ring, void *block, size_t size, uint64_t rate) {
    bool adapts = ring->settings.heap_rate_adapts;
    int64_t now = adapts ? kernel_now() : 0;
    /* An interpreter allocates everything from one place, so sizes far apart count as sites too. */
    uint32_t size_class = (uint32_t)__builtin_clzl(size | 1) / 2;
    struct governor_decision decision =
        adapts ? governor_decide(&governor, now, __builtin_dwarf_cfa(), size_class)
               : (struct governor_decision){0};
    uint32_t thinning = adapts ? decision.thinning + thinning_for_room(ring) : 0;
    double probability = 1;
    if (thinning) {
        /* Keep it with the probability that makes it a sample at the thinner rate. A much cheaper
         * upper bound on that probability rejects nearly all blocks of a storm. */
        double gaps = (double)size / (double)rate, draw = random_uniform();
        double factor = (double)(UINT64_C(1) << thinning);
        if (size && draw * factor > 1 + gaps)
            return;
        probability = size ? sampling_probability(gaps / factor) / sampling_probability(gaps) : 1;
        if (draw > probability)
            return;
        rate <<= thinning;
    }
    bool is_tracked = track(ring, block);
    size_t bytes = capture_write(&(struct event){EVENT_ALLOC, is_tracked ? 0 : EVENT_UNTRACKED,
                                                 (uintptr_t)block, size, rate},
                                 NULL);
    if (!bytes && is_tracked)
        untrack(ring, block);
    if (adapts)
        governor_charge(&governor, &decision, now, 1 / probability, bytes);
}

static void set_gap(size_t bytes) {
    self.heap_countdown = bytes < RECHECK_BYTES ? bytes : RECHECK_BYTES;
    self.heap_rest = bytes - self.heap_countdown;
}

static void draw_gap(uint32_t rate) {
    self.heap_rate = rate;
    set_gap(rate == 0 ? RECHECK_BYTES : rate == 1 ? 0 : (size_t)(random_exponential() * rate) + 1);
}

void *heap_sampled(void *block, size_t size) {
    if (self.in_own_call)
        return block;
    struct ring_header *ring = state_ring();
    uint32_t rate = ring && (ring->settings.probes & PROBE_HEAP) ? ring->settings.heap_rate : 0;
    threads_ensure_known();
    /* The distance to the next sample was drawn for another rate, so draw it again. */
    if (rate != self.heap_rate)
        draw_gap(rate);
    size_t gap = self.heap_countdown + self.heap_rest;
    if (size < gap) {
        set_gap(gap - size);
        return block;
    }
    draw_gap(rate);
    if (rate && block)
        record(ring, block, size, rate);
    return block;
}

struct heap_release heap_begin_release(const void *block) {
    struct ring_header *ring = state_ring();
    if (!ring || !untrack(ring, block))
        return (struct heap_release){0};
    return (struct heap_release){
        ring_begin(&(struct event){EVENT_FREE, .subject = (uintptr_t)block}, 0), true};
}

void heap_end_release(struct heap_release release, const void *block, bool was_freed) {
    struct ring_header *ring = state_ring();
    if (!release.was_tracked || !ring)
        return;
    if (!was_freed && !track(ring, block))
        ring_count_loss();
    else if (!was_freed && release.draft.event)
        release.draft.event->type = EVENT_PADDING;
    ring_commit(release.draft);
    /* The collector then finds in the table which blocks have gone. */
    if (!release.draft.event)
        ring->lost_frees++;
}

void heap_freeing(const void *block) {
    heap_end_release(heap_begin_release(block), block, true);
}
