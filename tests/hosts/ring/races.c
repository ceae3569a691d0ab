/* Both ends of a small ring in one process, for ThreadSanitizer. Nothing but the ring orders the
 * threads, so it reports any access that the ring's own memory orders leave unordered, even on a
 * processor that would never reorder it. */
/* NOLINTBEGIN(bugprone-suspicious-include): one unit, since the test builds it twice. */
#include "core/collect/ring/reader.c"
#define event_at event_to_write
#include "probes/base/state.c"
#include "probes/ring/ring.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { WRITERS = 3, RECORDS = 400, RING_BYTES = 4 * REWIND_BYTES, LARGEST_PAYLOAD = 6000 };

/* Relaxed, so that they order nothing. */
static _Atomic uint64_t permitted;
#define PERMITTED atomic_load_explicit(&permitted, memory_order_relaxed)

static void *write_records(void *value) {
    unsigned seed = (unsigned)(uintptr_t)value;
    for (uint64_t number = 0; number < RECORDS;) {
        size_t words = 1 + (size_t)rand_r(&seed) % LARGEST_PAYLOAD / sizeof number;
        struct event event = {EVENT_CPU, .subject = (uintptr_t)value, .amount = number, words};
        struct ring_draft draft =
            number < PERMITTED ? ring_begin(&event, words * sizeof number) : (struct ring_draft){0};
        for (size_t i = 0; draft.event && i < words; i++)
            ((uint64_t *)(draft.event + 1))[i] = number;
        ring_commit(draft);
        if (draft.event)
            number++;
        else
            sched_yield();
    }
    return NULL;
}

static bool is_intact(const struct ring_record *record, uint64_t expected) {
    bool is_same = record->amount == expected;
    for (size_t i = 0; i < record->detail; i++)
        is_same &= ((const uint64_t *)record->payload)[i] == expected;
    return is_same;
}

int main(void) {
    image.data_bytes = RING_BYTES;
    image.heap_buckets = 1;
    if (ring_create(&(struct ring_settings){0}) < 0)
        return 1;
    /* The writers' own mapping, because the sanitizer goes by addresses. */
    struct ring_reader reader = {image.mapping, RING_BYTES};
    struct ring_record record;
    pthread_t writers[WRITERS];
    uint64_t next[WRITERS] = {0}, count = 0, damaged = 0, paddings = 0, rewinds = 0;
    for (uintptr_t i = 0; i < WRITERS; i++)
        pthread_create(&writers[i], NULL, write_records, (void *)i);
    while (count < (uint64_t)WRITERS * RECORDS) {
        if (!ring_reader_next(&reader, ring_reader_head(&reader), 1, false, &record)) {
            uint64_t tail = reader.tail;
            /* First the ring is lapped; then it is rewound, while the writers start on a burst. */
            bool is_idle = count == WRITERS * PERMITTED, rewinds_now = count > RECORDS;
            if (rewinds_now && is_idle && PERMITTED % 20)
                ring_reader_rewind(&reader);
            atomic_fetch_add_explicit(&permitted, is_idle ? 10 : 0, memory_order_relaxed);
            if (rewinds_now)
                ring_reader_rewind(&reader);
            rewinds += reader.tail != tail;
            sched_yield();
        } else if (record.type == EVENT_PADDING) {
            paddings++;
        } else {
            damaged += !is_intact(&record, next[record.subject]++);
            count++;
        }
    }
    for (size_t i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    printf("%lu %lu %lu\n", damaged + reader.skipped, paddings, rewinds);
    return 0;
}
