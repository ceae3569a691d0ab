#include "probes/record/lock_lives.h"

#include "probes/record/heap_filter.h"
#include "probes/record/threads.h"
#include "probes/ring/capture.h"

enum {
    /* free is told only where a block starts, so a lock marks the heap filter for each start that
     * lies at most this far before it. */
    REACH_BYTES = 512,
    BLOCK_ALIGNMENT = 16,
    /* Their marks send at most 6% of all frees down the slow path. */
    MAX_WATCHED = 128,
    /* These are not governed. Later locks are named by the first wait that is sampled. */
    MAX_FIRST_STACKS = 1024,
};

size_t (*lock_lives_block_size)(void *block);

static struct lock_entry *bucket_of(struct ring_header *ring, uint64_t address) {
    return ring->locks.buckets[lock_bucket_of(address)];
}

static void adjust_marks(uint64_t address, int change) {
    for (uint64_t back = 0; back <= REACH_BYTES; back += BLOCK_ALIGNMENT)
        if (change > 0)
            heap_filter_mark((const void *)(address - back));
        else
            heap_filter_unmark((const void *)(address - back));
    image.watched_locks += change;
}

static void drop(struct lock_entry *entry, uint64_t id) {
    atomic_store_explicit(&entry->origin, 0, memory_order_relaxed);
    if (atomic_compare_exchange_strong(&entry->id, &id, 0) && (id & LOCK_WATCHED))
        adjust_marks(id & LOCK_ADDRESS_MASK, -1);
}

static bool has_serial(uint64_t id) {
    return id > LOCK_ADDRESS_MASK;
}

/* Threads that add the same lock compete for the first unused entry, and the losers find it there.
 * In a full bucket, the last lock that was never waited for makes way. Returns NULL where there is
 * none. */
static struct lock_entry *find_or_add(struct ring_header *ring, uint64_t address, uint64_t *id) {
    struct lock_entry *bucket = bucket_of(ring, address);
    for (unsigned attempt = 0; attempt < LOCK_BUCKET_ENTRIES; attempt++) {
        size_t place = lock_bucket_find(bucket, address, id);
        if (place < LOCK_BUCKET_ENTRIES)
            return &bucket[place];
        place = lock_bucket_find(bucket, 0, id);
        if (place < LOCK_BUCKET_ENTRIES) {
            if (!atomic_compare_exchange_strong(&bucket[place].id, id, address))
                continue;
            *id = address;
            return &bucket[place];
        }
        while (place && has_serial(*id = bucket[place - 1].id))
            place--;
        if (!place)
            break;
        drop(&bucket[place - 1], *id);
    }
    return NULL;
}

static struct ring_header *ring_for(uint64_t address) {
    return address && address <= LOCK_ADDRESS_MASK ? state_ring() : NULL;
}

static uint64_t log_origin(struct ring_header *ring, uint64_t caller) {
    _Atomic uint8_t *count =
        &image.lock_callers[(caller * 0x9e3779b97f4a7c15u >> 40) % LOCK_CALLER_COUNTERS];
    if (*count >= LOCK_LOG_PER_CALLER)
        return caller;
    ++*count;
    uint64_t place = image.logged_locks++;
    if (place >= LOCK_LOG_ENTRIES)
        return caller;
    ring->locks.log[place] = caller;
    return caller | (place + 1) << LOCK_ADDRESS_BITS;
}

void lock_lives_begin(const void *lock, const void *caller, bool has_permits) {
    struct ring_header *ring = ring_for((uintptr_t)lock);
    uint64_t id;
    if (!ring || !state_probe_is_on(PROBE_LOCKS)) {
        lock_lives_end(lock);
        return;
    }
    struct lock_entry *entry = find_or_add(ring, (uintptr_t)lock, &id);
    if (entry && has_serial(id)) {
        drop(entry, id);
        entry = find_or_add(ring, (uintptr_t)lock, &id);
    }
    if (entry)
        atomic_store_explicit(&entry->origin,
                              log_origin(ring, (uintptr_t)caller) |
                                  (has_permits ? LOCK_HAD_PERMITS : 0),
                              memory_order_release);
}

void lock_lives_end(const void *lock) {
    struct ring_header *ring = ring_for((uintptr_t)lock);
    if (!ring)
        return;
    struct lock_entry *bucket = bucket_of(ring, (uintptr_t)lock);
    uint64_t id;
    size_t place = lock_bucket_find(bucket, (uintptr_t)lock, &id);
    if (place < LOCK_BUCKET_ENTRIES)
        drop(&bucket[place], id);
}

/* The entry may be gone by the time that the collector reads of a wait. */
static void tell_origin(uint64_t id, uint64_t origin, bool wants_stack) {
    struct event event = {EVENT_LOCK_ORIGIN, 0, id, origin & LOCK_ADDRESS_MASK,
                          origin >> LOCK_ADDRESS_BITS};
    if (ring_pressure())
        return;
    if (wants_stack) {
        threads_ensure_known();
        capture_write(&event, NULL);
    } else if (origin) {
        ring_write(&event);
    }
}

uint64_t lock_lives_identify(const void *lock) {
    uint64_t address = (uintptr_t)lock, id;
    struct ring_header *ring = ring_for(address);
    struct lock_entry *entry = ring ? find_or_add(ring, address, &id) : NULL;
    if (!entry || has_serial(id))
        return entry ? id & ~LOCK_WATCHED : address;

    uint32_t count = image.lock_serials++;
    uint64_t serial = count % LOCK_SERIAL_MAX + 1, origin = entry->origin;
    uint64_t numbered = address | serial << LOCK_ADDRESS_BITS;
    /* The marks come first: whoever drops the entry takes them off, and must find them there. */
    bool is_watched = lock_lives_block_size && image.watched_locks < MAX_WATCHED;
    if (is_watched)
        adjust_marks(address, 1);
    if (!atomic_compare_exchange_strong(&entry->id, &id,
                                        numbered | (is_watched ? LOCK_WATCHED : 0))) {
        if (is_watched)
            adjust_marks(address, -1);
        return (id & LOCK_ADDRESS_MASK) == address ? id & ~LOCK_WATCHED : address;
    }
    tell_origin(numbered, origin, count < MAX_FIRST_STACKS);
    return numbered;
}

void lock_lives_end_in_block(const void *block) {
    uint64_t start = (uintptr_t)block, size = 0;
    struct ring_header *ring = image.watched_locks ? ring_for(start) : NULL;
    for (uint64_t offset = 0; ring && offset <= REACH_BYTES; offset += LOCK_GRANULE_BYTES) {
        struct lock_entry *bucket = bucket_of(ring, start + offset);
        for (size_t place = 0; place < LOCK_BUCKET_ENTRIES; place++) {
            uint64_t id = bucket[place].id, within = (id & LOCK_ADDRESS_MASK) - start;
            if (within > REACH_BYTES || !lock_lives_block_size)
                continue;
            size = size ?: lock_lives_block_size((void *)block);
            if (within < size)
                drop(&bucket[place], id);
        }
    }
}

void lock_lives_forget_all(void) {
    image.watched_locks = 0;
    image.logged_locks = 0;
    memset((void *)image.lock_callers, 0, sizeof image.lock_callers);
}
