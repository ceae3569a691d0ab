/* The probes' end of the ring against the collector's. */
#include "tests/unit/unit.h"

#include "core/collect/ring/reader.h"
#include "probes/ring/ring.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

enum { WRITERS = 3, RECORDS = 5000, MOST_UNREAD = 4, LARGEST_PAYLOAD = 8192 };

static struct ring_reader open_ring(void) {
    struct ring_reader reader;
    int fd = ring_create(&(struct ring_settings){.heap_rate_adapts = true});
    assert_true(ring_reader_map(&reader, fd, image.data_bytes, image.heap_buckets));
    close(fd);
    return reader;
}

static bool write_numbered(uint64_t writer, uint64_t number, size_t payload_bytes) {
    struct ring_draft draft = ring_begin(
        &(struct event){EVENT_CPU, .subject = writer, .amount = number}, payload_bytes + 1);
    if (draft.event)
        memset(draft.event + 1, (uint8_t)number, payload_bytes + 1);
    ring_commit(draft);
    return draft.event;
}

static bool read_next(struct ring_reader *reader, struct ring_record *record) {
    return ring_reader_next(reader, ring_reader_head(reader), 1, false, record);
}

TEST(ring_that_is_read_in_time_keeps_to_its_start) {
    struct ring_reader reader = open_ring();
    struct ring_record record;
    for (uint64_t number = 0; number < RECORDS; number++) {
        assert_true(write_numbered(0, number, 1000));
        assert_true(read_next(&reader, &record));
        assert_int_equal(record.amount, number);
        assert_true(record.payload - (const uint8_t *)reader.header < 128 * 1024);
        assert_false(read_next(&reader, &record));
        ring_reader_rewind(&reader);
    }
    ring_reader_unmap(&reader);
}

TEST(ring_is_not_rewound_over_unread_records) {
    struct ring_reader reader = open_ring();
    struct ring_record record;
    assert_true(write_numbered(0, 1, 100000));
    assert_true(read_next(&reader, &record));
    assert_false(read_next(&reader, &record));
    assert_true(write_numbered(0, 2, 10));
    ring_reader_rewind(&reader);
    assert_true(read_next(&reader, &record));
    assert_int_equal(record.amount, 2);
    ring_reader_unmap(&reader);
}

TEST(ring_has_room_while_the_collector_stands_in_mid_rewind) {
    struct ring_reader reader = open_ring();
    struct ring_record record;
    reader.header->tail = 100 * RING_ALIGNMENT;
    reader.header->head = (reader.tail = reader.data_bytes) | RING_REWOUND;
    uint64_t written = 0;
    assert_int_equal(ring_pressure(), 0);
    while (write_numbered(0, written, 100000))
        written++;
    assert_int_equal(written, reader.data_bytes / 4 * 3 / 100096);

    reader.header->tail = reader.tail;
    ring_reader_rewind(&reader);
    for (uint64_t number = 0; number < written; number++) {
        assert_true(read_next(&reader, &record));
        assert_int_equal(record.amount, number);
    }
    assert_true(write_numbered(0, written, 100000));
    ring_reader_unmap(&reader);
}

static _Atomic uint64_t read_from[WRITERS], refusals;

static void *write_at_the_readers_pace(void *value) {
    uint64_t writer = (uintptr_t)value, seed = writer + 1;
    for (uint64_t number = 0; number < RECORDS; number++) {
        while (number - read_from[writer] >= MOST_UNREAD)
            sched_yield();
        while (!write_numbered(writer, number, random_below(&seed, LARGEST_PAYLOAD)))
            refusals++;
    }
    return NULL;
}

TEST(ring_loses_nothing_to_rewinds_among_writers) {
    struct ring_reader reader = open_ring();
    struct ring_record record;
    pthread_t writers[WRITERS];
    for (uintptr_t i = 0; i < WRITERS; i++)
        pthread_create(&writers[i], NULL, write_at_the_readers_pace, (void *)i);
    for (size_t count = 0; count < (size_t)WRITERS * RECORDS;) {
        if (!read_next(&reader, &record)) {
            ring_reader_rewind(&reader);
            sched_yield();
        } else if (record.type != EVENT_PADDING) {
            assert_int_equal(record.payload[0], (uint8_t)record.amount);
            assert_int_equal(record.amount, read_from[record.subject]++);
            count++;
        }
    }
    for (size_t i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    assert_int_equal(refusals, 0);
    assert_int_equal(reader.skipped, 0);
    ring_reader_unmap(&reader);
}
