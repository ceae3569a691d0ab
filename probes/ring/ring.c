#include "probes/ring/ring.h"

#include <fcntl.h>
#include <sys/resource.h>

enum {
    /* A tenth of a second of the deepest stacks; a rate that never adapts needs far more. */
    DATA_BYTES = 4 << 20,
    FIXED_RATE_DATA_BYTES = 64 << 20,
    /* Room for 130,000 sampled blocks, or some 30 GiB of heap; and for 4 million. */
    HEAP_BUCKETS = 1 << 14,
    FIXED_RATE_HEAP_BUCKETS = 1 << 19,
    /* Under a limit on address space, we take at most this fraction of it. */
    ADDRESS_SPACE_SHARE = 32,
    /* When the heartbeat has stood still this long: check that the collector exists; give it up. */
    SILENCE_SUSPICIOUS_MS = 2000,
    SILENCE_FINAL_MS = 120000,
    /* A longer gap between two samples may have been a freeze, which stops the collector too. */
    LONGEST_COUNTED_GAP_MS = 500,
};

/* What `image` says of the ring's place, where a fork does not wipe it. */
static struct {
    struct ring_header *mapping;
    struct turn_area *turn_area;
    size_t bytes;
    uint32_t data_bytes, heap_buckets;
} layout;

static uint32_t generations;
static _Atomic uint32_t last_heartbeat;
static _Atomic int64_t last_checked, silence;

static bool limit_allows(int resource, size_t bytes) {
    struct rlimit limit = {0};
    return kernel(SYS_getrlimit, resource, &limit) == 0 && limit.rlim_cur >= bytes;
}

/* Growing a file past its limit would raise SIGXFSZ. */
static bool limits_allow(size_t bytes) {
    return limit_allows(RLIMIT_FSIZE, bytes) &&
           limit_allows(RLIMIT_AS, bytes * ADDRESS_SPACE_SHARE);
}

static struct ring_header *map_ring(int fd, size_t bytes) {
    /* Sealed, so that the collector can trust its size. */
    if (kernel(SYS_ftruncate, fd, bytes) != 0 ||
        kernel(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return NULL;
    struct ring_header *ring = kernel_map(image.mapping, bytes, PROT_READ | PROT_WRITE,
                                          MAP_SHARED | (image.mapping ? MAP_FIXED : 0), fd);
    if (ring)
        kernel(SYS_madvise, ring, bytes, MADV_DONTFORK);
    return ring;
}

static void use_layout(void) {
    image.data_bytes = layout.data_bytes;
    image.heap_buckets = layout.heap_buckets;
    image.ring_bytes = layout.bytes;
    image.turn_area = layout.turn_area;
    image.mapping = layout.mapping;
}

int ring_create(const struct ring_settings *settings) {
    bool is_large = !settings->heap_rate_adapts && settings->heap_rate &&
                    settings->heap_rate < HEAP_RATE_DEFAULT;
    uint32_t data_bytes = is_large ? FIXED_RATE_DATA_BYTES : DATA_BYTES;
    uint32_t heap_buckets = is_large ? FIXED_RATE_HEAP_BUCKETS : HEAP_BUCKETS;
    /* The sizes never change, since a hook that began under an earlier ring may still use them. */
    if (image.data_bytes) {
        data_bytes = image.data_bytes;
        heap_buckets = image.heap_buckets;
    }
    size_t area_offset = ring_file_bytes(data_bytes, heap_buckets);
    size_t bytes = image.ring_bytes ?: area_offset + sizeof(struct turn_area);
    if (!limits_allow(bytes) && (image.ring_bytes || !limits_allow(bytes = area_offset)))
        return -1;
    int fd = (int)kernel(SYS_memfd_create, "proftop-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -1;
    struct ring_header *ring = map_ring(fd, bytes);
    if (!ring) {
        kernel(SYS_close, fd);
        return -1;
    }
    ring->magic = RING_MAGIC;
    ring->settings = *settings;
    silence = 0;
    layout = (__typeof__(layout)){ring,
                                  bytes > area_offset ? (void *)((char *)ring + area_offset) : NULL,
                                  bytes, data_bytes, heap_buckets};
    use_layout();
    image.generation = ++generations;
    image.ring = ring;
    return fd;
}

void ring_forked(void) {
    if (!layout.mapping)
        return;
    /* Not MAP_FIXED: an earlier fork handler may have taken the addresses. */
    void *blank = kernel_map(layout.mapping, layout.bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (blank == layout.mapping)
        use_layout();
    else if (blank)
        kernel(SYS_munmap, blank, layout.bytes);
}

void ring_abandon(void) {
    struct ring_header *ring = atomic_exchange(&image.ring, NULL);
    /* Another thread may be in the middle of a record, so the addresses must stay writable. */
    if (ring)
        kernel_map(ring, image.ring_bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1);
}

static struct ring_event *event_at(struct ring_header *ring, uint64_t position) {
    return (struct ring_event *)((char *)ring + RING_HEADER_BYTES +
                                 (position & (image.data_bytes - 1)));
}

static struct ring_draft open_record(struct ring_header *ring, uint64_t position, uint64_t size,
                                     enum event_type type) {
    struct ring_event *event = event_at(ring, position);
    event->size = (uint32_t)size;
    event->type = (uint16_t)type;
    atomic_store_explicit(&event->stamp, ring_stamp(position), memory_order_release);
    return (struct ring_draft){event, position};
}

static uint64_t tail_behind(struct ring_header *ring, uint64_t head) {
    uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
    return head & RING_REWOUND ? ring_next_lap(tail, image.data_bytes) : tail;
}

/* The last quarter is kept for records without a stack, and the last eighth is closed to
 * allocations too, because a lost free would look like a leak. */
static struct ring_draft reserve(enum event_type type, size_t payload_bytes) {
    struct ring_header *ring = state_ring();
    if (!ring)
        return (struct ring_draft){0};
    const uint64_t capacity = image.data_bytes, aligned = ~(uint64_t)(RING_ALIGNMENT - 1);
    uint64_t size = (sizeof(struct ring_event) + payload_bytes + RING_ALIGNMENT - 1) & aligned;
    uint64_t allowed = size > 2 * RING_ALIGNMENT ? capacity / 4 * 3
                       : type == EVENT_ALLOC     ? capacity / 8 * 7
                                                 : capacity;
    uint64_t head, position, used;
    bool fits;
    do {
        head = atomic_load_explicit(&ring->head, memory_order_acquire);
        uint64_t to_end = capacity - (head & aligned & (capacity - 1));
        position = (head & aligned) + (size > to_end ? to_end : 0);
        used = position + size - tail_behind(ring, head);
        fits = used <= allowed && size <= allowed;
        /* If the head has moved, the tail may have passed our copy of it, and `used` is wrong. */
        if (!fits && ring->head == head)
            return (struct ring_draft){0};
    } while (!fits || !atomic_compare_exchange_weak(&ring->head, &head,
                                                    (position + size) | (head & RING_REWOUND)));
    if (position != (head & aligned))
        ring_commit(open_record(ring, head & aligned, position - (head & aligned), EVENT_PADDING));
    struct ring_draft draft = open_record(ring, position, size, type);
    if (used > DATA_BYTES / 8 && !atomic_load_explicit(&ring->wakeup_sent, memory_order_relaxed))
        ring_wake_collector();
    return draft;
}

void ring_commit(struct ring_draft draft) {
    if (draft.event)
        atomic_store_explicit(&draft.event->stamp,
                              ring_stamp(draft.position) | ring_seal(draft.event),
                              memory_order_release);
}

struct ring_draft ring_begin(const struct event *event, size_t payload_bytes) {
    struct ring_draft draft = reserve(event->type, payload_bytes);
    if (draft.event) {
        draft.event->flags = event->flags;
        draft.event->tid = self.tid;
        draft.event->subject = event->subject;
        draft.event->amount = event->amount;
        draft.event->detail = event->detail;
        draft.event->mark = self.mark;
    }
    return draft;
}

void ring_count_loss(void) {
    struct ring_header *ring = state_ring();
    if (ring)
        ring->lost++;
}

bool ring_write(const struct event *event) {
    return ring_write_timed(event, self.tid, 0);
}

bool ring_write_timed(const struct event *event, int32_t tid, int64_t time) {
    struct ring_draft draft = ring_begin(event, sizeof time);
    if (draft.event) {
        draft.event->tid = tid;
        memcpy(draft.event + 1, &time, sizeof time);
    }
    ring_commit(draft);
    if (!draft.event)
        ring_count_loss();
    return draft.event;
}

uint32_t ring_pressure(void) {
    struct ring_header *ring = state_ring();
    uint64_t head = ring ? ring->head : 0;
    int64_t excess = ring ? (int64_t)(head - tail_behind(ring, head)) - image.data_bytes / 2 : 0;
    if (excess <= 0)
        return 0;
    int64_t pressure = 1 + excess / (image.data_bytes / 32);
    return pressure < RING_MAX_PRESSURE ? (uint32_t)pressure : RING_MAX_PRESSURE;
}

/* Only a collector that clears `wakeup_sent` is signalled again, so a reused pid gets at most one
 * signal, and one that is ignored by default. */
void ring_wake_collector(void) {
    struct ring_header *ring = state_ring();
    if (ring && image.collector_pid > 0 && !atomic_exchange(&ring->wakeup_sent, 1))
        kernel(SYS_kill, image.collector_pid, SIGURG);
}

bool ring_collector_is_alive(void) {
    struct ring_header *ring = state_ring();
    if (!ring)
        return false;
    /* The coarse clock does not read the counter, which the host may have disabled unseen. */
    struct timespec time;
    kernel_read_clock(CLOCK_MONOTONIC_COARSE, &time);
    int64_t now = time.tv_sec * 1000 + time.tv_nsec / MS;
    int64_t gap = now - atomic_exchange(&last_checked, now);
    if (atomic_exchange(&last_heartbeat, ring->heartbeat) != ring->heartbeat)
        silence = 0;
    else
        silence += gap < LONGEST_COUNTED_GAP_MS ? gap : LONGEST_COUNTED_GAP_MS;
    if (silence < SILENCE_SUSPICIOUS_MS)
        return true;
    return silence < SILENCE_FINAL_MS &&
           (image.collector_pid <= 0 || kernel(SYS_kill, image.collector_pid, 0) != -ESRCH);
}
