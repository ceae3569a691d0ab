/* A batch packed into a few bytes a sample. Slices never change, and are shared by counting
 * references. docs/formats.md gives the layout, which recordings depend on. */
#pragma once

#include "core/model/batch.h"

struct slice {
    int64_t from, to;
    unsigned references;
    size_t size;
    uint8_t bytes[];
};

/* The batch must be tidy. */
struct slice *slice_pack(const struct batch *batch);
/* Any bytes are safe to unpack, but the ids in them are the caller's to check. */
struct slice *slice_from_bytes(int64_t from, int64_t to, const void *bytes, size_t size);
struct slice *slice_retain(struct slice *slice);
void slice_release(struct slice *slice);

enum slice_parts {
    SLICE_SAMPLES = 1,
    SLICE_THREADS = 2,
    SLICE_READINGS = 4,
    SLICE_TURN_COUNTS = 8,
    SLICE_TURNS = 16,
    SLICE_ALL = 31,
};

/* Replaces the batch's contents. Returns false where the bytes are malformed. */
bool slice_unpack(const struct slice *slice, enum slice_parts parts, struct batch *batch);

struct slice_cursor {
    const uint8_t *at, *end;
    bool broken;
};

static inline uint64_t slice_read_number(struct slice_cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; cursor->at < cursor->end && shift < 64; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    *cursor = (struct slice_cursor){cursor->end, cursor->end, true};
    return 0;
}

static inline int64_t slice_read_signed(struct slice_cursor *cursor) {
    uint64_t value = slice_read_number(cursor);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

/* The tags of a section's items, in their order. They are kept apart from the items, as runs of one
 * id, so that a reader who has no use for them pays nothing. */
struct tag_runs {
    struct slice_cursor cursor;
    uint64_t left;
    tags_id tags;
};

struct tag_runs slice_track_tags(const struct slice *slice, track_id track);

/* Call it once for each item. Items past the last run have no tags. */
static inline tags_id slice_next_tags(struct tag_runs *runs) {
    if (runs->left-- == 0) {
        bool is_over = runs->cursor.at == runs->cursor.end;
        runs->tags = is_over ? TAGS_NONE : (tags_id)slice_read_number(&runs->cursor);
        runs->left = is_over ? UINT64_MAX : slice_read_number(&runs->cursor);
    }
    return runs->tags;
}

/* Reads one track in place, for sums over a long history:
 *     for (reader = slice_track(...); slice_next_task(&reader);)
 *         while (slice_next_sample(&reader))
 *             use(reader.sample); */
struct track_reader {
    struct slice_cursor cursor;
    uint64_t left;
    struct sample sample;
};

struct track_reader slice_track(const struct slice *slice, track_id track);
void slice_read_task(struct slice_cursor *cursor, struct task *task);

static inline bool slice_next_task(struct track_reader *reader) {
    if (reader->cursor.at == reader->cursor.end)
        return false;
    /* Copies keep the reader's address from escaping, so that it can live in registers. */
    struct slice_cursor cursor = reader->cursor;
    struct task task = reader->sample.task;
    slice_read_task(&cursor, &task);
    reader->left = slice_read_number(&cursor);
    reader->cursor = cursor;
    reader->sample.task = task;
    reader->sample.stack = 0;
    return true;
}

static inline bool slice_next_sample(struct track_reader *reader) {
    if (reader->left == 0 || reader->cursor.broken)
        return false;
    reader->left--;
    reader->sample.stack += (stack_id)slice_read_number(&reader->cursor);
    reader->sample.count = slice_read_signed(&reader->cursor);
    reader->sample.value = slice_read_signed(&reader->cursor);
    return !reader->cursor.broken;
}
