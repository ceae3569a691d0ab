/* Reads a process's ring. The process can write anything there at any time, so each record's
 * fields are copied before they are checked, and every position is our own. */
#pragma once

#include "probes/protocol/turn_area.h"

#include <stddef.h>

struct ring_reader {
    struct ring_header *header; /* NULL for a process without a ring. */
    uint32_t data_bytes, heap_buckets;
    struct turn_area *turn_area; /* NULL where the process had no room for one. */
    uint64_t tail;
    uint64_t skipped; /* Records given up on: half-written, or scribbled over. */
    /* When an unfinished record first held us up, and the head then. Every record before that head
     * was reserved by then, so they share one timeout. */
    int64_t stalled_since;
    uint64_t stalled_head;
};

struct ring_record {
    enum event_type type;
    uint16_t flags;
    int32_t tid;
    uint32_t epoch;
    uint64_t subject, amount, detail, mark;
    const uint8_t *payload; /* Still shared with the process. */
    size_t payload_bytes;
};

/* The descriptor is not kept. */
bool ring_reader_map(struct ring_reader *reader, int fd, uint32_t data_bytes,
                     uint32_t heap_buckets);
void ring_reader_unmap(struct ring_reader *reader);

/* Where the records end now. */
uint64_t ring_reader_head(struct ring_reader *reader);
/* Gives the finished record at `position` and moves past it. False at `head`, or at an unfinished
 * one. */
bool ring_reader_peek(const struct ring_reader *reader, uint64_t *position, uint64_t head,
                      struct ring_record *record);
/* The same at the tail. It frees the record before for the probes to reuse, and passes over one
 * that has been unfinished for long, or at all if `is_final`. */
bool ring_reader_next(struct ring_reader *reader, uint64_t head, int64_t now, bool is_final,
                      struct ring_record *record);

/* If all has been read, moves the head back to the ring's start, so that few pages are used. */
void ring_reader_rewind(struct ring_reader *reader);

/* Whether the probes still count a sampled block as allocated. */
bool ring_reader_holds_block(const struct ring_reader *reader, uint64_t address);
