#include "core/collect/ring/reader.h"

#include "core/base/clock.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    MIN_DATA_BYTES = 4096,
    MAX_DATA_BYTES = 1 << 28,
    MAX_HEAP_BUCKETS = 1 << 22,
    RELEASE_BYTES = 65536,
    REWIND_BYTES = 65536,
};

/* A writer may be off the CPU for a while, or inside a long munmap. */
#define STALL_TIMEOUT (3 * SECOND)

static bool is_power_of_two(uint32_t value) {
    return value && !(value & (value - 1));
}

bool ring_reader_map(struct ring_reader *reader, int fd, uint32_t data_bytes,
                     uint32_t heap_buckets) {
    struct stat status;
    size_t bytes = ring_file_bytes(data_bytes, heap_buckets);
    int seals = fcntl(fd, F_GET_SEALS);
    *reader = (struct ring_reader){.data_bytes = data_bytes, .heap_buckets = heap_buckets};
    if (!is_power_of_two(data_bytes) || data_bytes < MIN_DATA_BYTES ||
        data_bytes > MAX_DATA_BYTES || !is_power_of_two(heap_buckets) ||
        heap_buckets > MAX_HEAP_BUCKETS || seals < 0 || !(seals & F_SEAL_SHRINK) ||
        fstat(fd, &status) != 0 || (size_t)status.st_size < bytes)
        return false;
    size_t area_bytes =
        (size_t)status.st_size - bytes >= sizeof(struct turn_area) ? sizeof(struct turn_area) : 0;
    void *mapping = mmap(NULL, bytes + area_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    reader->header = mapping == MAP_FAILED ? NULL : mapping;
    reader->turn_area = reader->header && area_bytes ? (void *)((char *)mapping + bytes) : NULL;
    return reader->header;
}

void ring_reader_unmap(struct ring_reader *reader) {
    if (reader->header)
        munmap(reader->header, ring_file_bytes(reader->data_bytes, reader->heap_buckets) +
                                   (reader->turn_area ? sizeof(struct turn_area) : 0));
    reader->header = NULL;
    reader->turn_area = NULL;
}

uint64_t ring_reader_head(struct ring_reader *reader) {
    uint64_t head = atomic_load_explicit(&reader->header->head, memory_order_acquire) &
                    ~(uint64_t)(RING_ALIGNMENT - 1);
    if (head - reader->tail > reader->data_bytes) {
        reader->tail = head;
        reader->skipped++;
    }
    return head;
}

enum finding { FOUND_NOTHING, FOUND_UNFINISHED, FOUND_DAMAGED, FOUND_RECORD };

static const struct ring_event *event_at(const struct ring_reader *reader, uint64_t position) {
    return (const struct ring_event *)((const char *)reader->header + RING_HEADER_BYTES +
                                       (position & (reader->data_bytes - 1)));
}

static enum finding copy_event(const struct ring_reader *reader, uint64_t position, uint64_t head,
                               struct ring_event *copy) {
    const struct ring_event *shared = event_at(reader, position);
    uint64_t seal =
        atomic_load_explicit(&shared->stamp, memory_order_acquire) ^ ring_stamp(position);
    if (position == head || seal >> RING_SEAL_BITS)
        return FOUND_NOTHING;
    if (!seal)
        return FOUND_UNFINISHED;
    memcpy(copy, shared, sizeof *copy);
    /* From here on the compiler must use the copy, and never read the shared one again. */
    atomic_signal_fence(memory_order_seq_cst);
    bool fits = copy->size && copy->size % RING_ALIGNMENT == 0 && copy->size <= head - position &&
                copy->size <= reader->data_bytes - (position & (reader->data_bytes - 1));
    return fits && seal == ring_seal(copy) && copy->type < EVENT_TYPE_COUNT ? FOUND_RECORD
                                                                            : FOUND_DAMAGED;
}

static enum finding read_record(const struct ring_reader *reader, uint64_t *position, uint64_t head,
                                struct ring_record *record) {
    struct ring_event event;
    enum finding finding = copy_event(reader, *position, head, &event);
    if (finding != FOUND_RECORD)
        return finding;
    *record = (struct ring_record){
        .type = (enum event_type)event.type,
        .flags = event.flags,
        .tid = event.tid,
        .epoch = event.epoch,
        .subject = event.subject,
        .amount = event.amount,
        .detail = event.detail,
        .mark = event.mark,
        .payload = (const uint8_t *)(event_at(reader, *position) + 1),
        .payload_bytes = event.size - sizeof event,
    };
    *position += event.size;
    return FOUND_RECORD;
}

bool ring_reader_peek(const struct ring_reader *reader, uint64_t *position, uint64_t head,
                      struct ring_record *record) {
    return read_record(reader, position, head, record) == FOUND_RECORD;
}

static void skip_to_next_record(struct ring_reader *reader, uint64_t head) {
    struct ring_event event;
    do
        reader->tail += RING_ALIGNMENT;
    while (reader->tail != head && copy_event(reader, reader->tail, head, &event) == FOUND_NOTHING);
    reader->skipped++;
}

static bool has_waited_enough(struct ring_reader *reader, uint64_t head, int64_t now) {
    if (!reader->stalled_since || reader->stalled_head - reader->tail - 1 >= reader->data_bytes) {
        reader->stalled_since = now;
        reader->stalled_head = head;
    }
    return now - reader->stalled_since >= STALL_TIMEOUT;
}

bool ring_reader_next(struct ring_reader *reader, uint64_t head, int64_t now, bool is_final,
                      struct ring_record *record) {
    for (;; skip_to_next_record(reader, head)) {
        uint64_t start = reader->tail;
        enum finding finding = read_record(reader, &reader->tail, head, record);
        /* The probes load the tail for every record, so storing it seldom spares their cache. */
        uint64_t published = atomic_load_explicit(&reader->header->tail, memory_order_relaxed);
        if (start - published > (finding == FOUND_RECORD ? RELEASE_BYTES : 0))
            atomic_store_explicit(&reader->header->tail, start, memory_order_release);
        if (finding == FOUND_RECORD || start == head)
            return finding == FOUND_RECORD;
        if (finding != FOUND_DAMAGED && !is_final && !has_waited_enough(reader, head, now))
            return false;
    }
}

void ring_reader_rewind(struct ring_reader *reader) {
    struct ring_header *header = reader->header;
    uint64_t empty = reader->tail, lap = ring_next_lap(empty, reader->data_bytes);
    if ((empty & (reader->data_bytes - 1)) >= REWIND_BYTES && header->tail == empty &&
        atomic_compare_exchange_strong(&header->head, &empty, lap | RING_REWOUND))
        header->tail = reader->tail = lap;
    /* The bit is cleared once the tail has followed, and also where a stray write set it. */
    if (header->head & RING_REWOUND)
        header->head &= ~(uint64_t)RING_REWOUND;
}

bool ring_reader_holds_block(const struct ring_reader *reader, uint64_t address) {
    struct heap_bucket *table =
        (struct heap_bucket *)((char *)reader->header + RING_HEADER_BYTES + reader->data_bytes);
    return heap_table_find(table, reader->heap_buckets, address, address);
}
