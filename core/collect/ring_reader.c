#include "core/collect/ring_reader.h"

#include "core/base/clock.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    MIN_DATA_BYTES = 4096,
    MAX_DATA_BYTES = 1 << 28,
    MAX_HEAP_BUCKETS = 1 << 22,
    RELEASE_BYTES = 65536
};

/* A writer may be off the CPU for a while, or inside a long munmap. */
#define STALL_PATIENCE (3 * SECOND)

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
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    reader->header = mapping == MAP_FAILED ? NULL : mapping;
    return reader->header;
}

void ring_reader_unmap(struct ring_reader *reader) {
    if (reader->header)
        munmap(reader->header, ring_file_bytes(reader->data_bytes, reader->heap_buckets));
    reader->header = NULL;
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

static const volatile struct ring_event *event_at(const struct ring_reader *reader,
                                                  uint64_t position) {
    return (const struct ring_event *)((const char *)reader->header + RING_HEADER_BYTES +
                                       (position & (reader->data_bytes - 1)));
}

/* The size of the record that was started at a position; 0 where none was. */
static uint32_t size_at(const struct ring_reader *reader, uint64_t position, uint64_t head,
                        bool *is_complete) {
    const volatile struct ring_event *event = event_at(reader, position);
    uint64_t stamp = atomic_load_explicit(&event->stamp, memory_order_acquire);
    uint32_t size = event->size;
    *is_complete = stamp == ring_stamp(position, true);
    bool fits = size % RING_ALIGNMENT == 0 && size <= head - position &&
                size <= reader->data_bytes - (position & (reader->data_bytes - 1));
    return (*is_complete || stamp == ring_stamp(position, false)) && fits ? size : 0;
}

bool ring_reader_peek(const struct ring_reader *reader, uint64_t *position, uint64_t head,
                      struct record *record) {
    bool is_complete = false;
    uint32_t size = *position != head ? size_at(reader, *position, head, &is_complete) : 0;
    if (!size || !is_complete)
        return false;
    const volatile struct ring_event *event = event_at(reader, *position);
    uint16_t type = event->type;
    *record = (struct record){
        .type = type < EVENT_TYPE_COUNT ? (enum event_type)type : EVENT_PADDING,
        .flags = event->flags,
        .tid = event->tid,
        .epoch = event->epoch,
        .subject = event->subject,
        .amount = event->amount,
        .detail = event->detail,
        .payload = (const uint8_t *)(event + 1),
        .payload_bytes = size - sizeof *event,
    };
    *position += size;
    return true;
}

static void skip_to_next_record(struct ring_reader *reader, uint64_t head) {
    bool is_complete;
    reader->tail += size_at(reader, reader->tail, head, &is_complete) ?: RING_ALIGNMENT;
    while (reader->tail != head && !size_at(reader, reader->tail, head, &is_complete))
        reader->tail += RING_ALIGNMENT;
    reader->skipped++;
}

bool ring_reader_next(struct ring_reader *reader, uint64_t head, int64_t now, bool is_final,
                      struct record *record) {
    for (;; skip_to_next_record(reader, head)) {
        uint64_t start = reader->tail;
        bool is_found = ring_reader_peek(reader, &reader->tail, head, record);
        /* Not at every record, since the probes read this word at each of theirs. */
        uint64_t published = atomic_load_explicit(&reader->header->tail, memory_order_relaxed);
        if (start - published > (is_found ? RELEASE_BYTES : 0))
            atomic_store_explicit(&reader->header->tail, start, memory_order_release);
        if (is_found || start == head) {
            reader->stalled_since = 0;
            return is_found;
        }
        if (!reader->stalled_since)
            reader->stalled_since = now;
        if (!is_final && now - reader->stalled_since < STALL_PATIENCE)
            return false;
    }
}

bool ring_reader_holds_block(const struct ring_reader *reader, uint64_t address) {
    struct heap_bucket *table =
        (struct heap_bucket *)((char *)reader->header + RING_HEADER_BYTES + reader->data_bytes);
    return heap_table_find(table, reader->heap_buckets, address, address);
}
