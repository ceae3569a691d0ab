/* The last part of a process's shared memory: its threads' turns and spans, the histograms of their
 * lengths, and the program's tags. As with the ring, either side may find garbage here, so every
 * index is masked or checked before use. Tables only grow, and an item is filled in before its id
 * is published (release). */
#pragma once

#include "probes/protocol/collector_protocol.h"
#include "probes/protocol/turn_buckets.h"

enum {
    AREA_THREADS = 4096,
    AREA_SPAN_DEPTH = 16,
    AREA_ROWS = 4096,
    AREA_KEYS = 32,
    AREA_KEY_VALUES = 1024, /* Of one key. Later ones become "[other]". */
    AREA_TAGS = 4096,
    AREA_SET_TAGS = 8, /* The span's name, and seven more. */
    AREA_SETS = 8192,
    AREA_CACHED_CHANGES = 4096,
    /* Turns and spans of this length or more are also written to the ring. */
    LONG_TURN_NS = 1000000,
};

/* What a thread is in the middle of, in one word, so that a sample copies it whole. */
union mark {
    uint64_t word;
    struct {
        /* Each turn and span takes its thread's next number as it begins. This is the innermost's,
         * so a turn or span holds the samples from its own number to the last one when it ended. */
        uint32_t serial;
        uint16_t set;       /* Of tags; 0 is the empty one. */
        uint8_t generation; /* Of the ring. A mark from an earlier one means nothing. */
        uint8_t flags;
    };
};

enum mark_flag { MARK_IN_TURN = 1, MARK_IN_SPAN = 2 };

/* A turn or span under way. `serial` is stored last, and is 0 once it has ended. */
struct area_interval {
    _Atomic uint32_t serial;
    uint16_t name, outer_set; /* A span's tag, and the set to go back to. */
    int64_t began, cpu_clock;
};

struct area_thread {
    _Alignas(64) _Atomic uint64_t mark;
    _Atomic uint32_t last_serial;
    int32_t tid; /* Stays when the thread has gone, for the counts that it left. */
    /* Where the thread keeps a copy of its mark, just above its stack. A perf event's sample has no
     * other way to carry it. */
    uint64_t mark_address;
    uint32_t is_unproven; /* The turn follows a wait that may have been no wait for work. */
    struct area_interval turn, spans[AREA_SPAN_DEPTH];
};

/* One decade of the histogram of one thread's turns, or of its spans of one name. A cell is a count
 * above CELL_TOTAL_BITS and a sum of lengths below, so that both change at once. Cells wrap round,
 * and only their growth has a meaning. */
struct area_row {
    _Alignas(64) _Atomic uint32_t key;
    _Atomic uint64_t cells[TURN_DECADE_BUCKETS];
};

enum { CELL_TOTAL_BITS = 40 };

/* From 10 ms on, sums are kept in units of 1,024 ns. */
static inline unsigned area_cell_shift(unsigned decade) {
    return decade >= 5 ? 10 : 0;
}

union row_key {
    uint32_t word;
    struct {
        uint32_t thread : 13; /* AREA_THREADS for a row that all threads share. */
        uint32_t name : 12;   /* 0 for turns. */
        uint32_t decade : 4;
        uint32_t is_used : 1;
    };
};

struct area_key {
    _Atomic uint64_t hash; /* Claimed first; the text follows before any tag has the key. */
    _Atomic uint32_t value_count, is_written;
    char text[RING_NAME_BYTES];
};

/* Tag 0 is none. Tag 1 + K is key K with the value "[other]", and has no entry. Key 0 is `span`. */
enum { AREA_SPAN_KEY, AREA_FIRST_TAG = 1 + AREA_KEYS };

struct area_tag {
    uint64_t hash;
    uint8_t key;
    char value[RING_NAME_BYTES];
};

struct area_set {
    uint16_t tags[AREA_SET_TAGS]; /* Ordered by key, and then zeros. */
};

enum area_limit { LIMIT_THREADS = 1, LIMIT_DEPTH = 2, LIMIT_TAGS = 4, LIMIT_VALUES = 8 };

struct turn_area {
    _Atomic uint32_t thread_count, row_count, tag_count, set_count; /* Ever used. */
    _Atomic uint32_t limits_reached;
    _Alignas(64) _Atomic int32_t owners[AREA_THREADS]; /* A tid, or 0 for a free place. */
    struct area_thread threads[AREA_THREADS];
    struct area_row rows[AREA_ROWS];
    struct area_key keys[AREA_KEYS];
    struct area_tag tags[AREA_TAGS];
    struct area_set sets[AREA_SETS];
    /* For the probes alone: hash tables of ids, at most half full, and a cache. */
    _Atomic uint16_t row_index[2 * AREA_ROWS], tag_index[2 * AREA_TAGS], set_index[2 * AREA_SETS];
    _Atomic uint64_t changes[AREA_CACHED_CHANGES];
};

static inline unsigned area_key_of(const struct turn_area *area, unsigned tag) {
    return (tag < AREA_FIRST_TAG ? tag - 1 : area->tags[tag % AREA_TAGS].key) % AREA_KEYS;
}
