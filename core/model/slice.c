#include "core/model/slice.h"

#include "core/base/buffer.h"
#include "core/base/numbers.h"

/* A slice is a run of sections: a kind, a size, and that many bytes. */
enum section_kind {
    SECTION_READINGS,
    SECTION_THREADS,
    SECTION_TURN_COUNTS,
    SECTION_TURNS,
    SECTION_EARLIER_STATES = 8,
    SECTION_FIRST_TRACK = 16,
    SECTION_TAGS = 4096, /* Plus the kind of the section whose items they belong to. */
};

static void put_number(struct buffer *out, uint64_t value) {
    array_reserve(out, 10);
    char *at = out->items + out->count;
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    out->count = (size_t)(at - out->items);
}

static void put_signed(struct buffer *out, int64_t value) {
    put_number(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static void put_task(struct buffer *out, const struct task *task, struct task *previous) {
    put_signed(out, (int64_t)task->pid - previous->pid);
    put_signed(out, (int64_t)task->tid - previous->tid);
    put_number(out, task->process);
    put_number(out, task->thread);
    *previous = *task;
}

void slice_read_task(struct slice_cursor *cursor, struct task *task) {
    task->pid = (int32_t)wrapping_add(task->pid, slice_read_signed(cursor));
    task->tid = (int32_t)wrapping_add(task->tid, slice_read_signed(cursor));
    task->process = (name_id)slice_read_number(cursor);
    task->thread = (name_id)slice_read_number(cursor);
}

static void put_section(struct buffer *out, uint64_t kind, struct buffer *section) {
    if (section->count == 0)
        return;
    put_number(out, kind);
    put_number(out, section->count);
    buffer_add(out, section->items, section->count);
    section->count = 0;
}

/* `first` points into the first of `count` items, which lie `stride` bytes apart. */
static void put_tags(struct buffer *out, uint64_t kind, const tags_id *first, size_t count,
                     size_t stride) {
    struct buffer section = {0};
    for (size_t start = 0, end = 0; start < count; start = end) {
        tags_id tags = first[start * stride / sizeof *first];
        while (end < count && first[end * stride / sizeof *first] == tags)
            end++;
        if (tags || end < count) {
            put_number(&section, tags);
            put_number(&section, end - start - 1);
        }
    }
    put_section(out, SECTION_TAGS + kind, &section);
    array_free(&section);
}

static void put_row(struct buffer *out, const struct thread_row *row, struct task *previous) {
    bool is_idle = !(row->blocked_by || row->lock || row->folded || row->cpu_ns ||
                     row->runnable_ns || row->switches || row->faults);
    put_task(out, &row->task, previous);
    put_number(out, (uint64_t)row->state << 2 | (uint64_t)row->born << 1 | is_idle);
    put_number(out, row->last_wait);
    put_number(out, row->stack);
    put_number(out, row->created_by);
    put_signed(out, row->since);
    if (is_idle)
        return;
    put_number(out, row->lock);
    const int64_t rest[] = {row->blocked_by,  row->folded,   row->cpu_ns,
                            row->runnable_ns, row->switches, row->faults};
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        put_signed(out, rest[i]);
}

/* Runs of rows, by turns without and with `began_earlier`. */
static void put_earlier_states(struct buffer *out, const thread_rows *rows) {
    bool is_earlier = false;
    for (size_t start = 0, end = 0; start < rows->count; start = end, is_earlier = !is_earlier) {
        while (end < rows->count && rows->items[end].began_earlier == is_earlier)
            end++;
        if (is_earlier || end < rows->count)
            put_number(out, end - start);
    }
}

static void read_earlier_states(struct slice_cursor *in, thread_rows *rows) {
    bool is_earlier = false;
    for (size_t at = 0; in->at < in->end; is_earlier = !is_earlier)
        for (uint64_t left = slice_read_number(in); left && at < rows->count; left--)
            rows->items[at++].began_earlier = is_earlier;
}

static enum thread_state known_state(uint64_t number) {
    return number < STATE_COUNT ? (enum thread_state)number : STATE_UNKNOWN;
}

static void read_rows(struct slice_cursor *in, struct tag_runs *tags, thread_rows *rows) {
    for (struct task task = {0}; in->at < in->end;) {
        slice_read_task(in, &task);
        uint64_t flags = slice_read_number(in);
        struct thread_row row = {.task = task, .state = known_state(flags >> 2), .born = flags & 2};
        row.tags = slice_next_tags(tags);
        row.last_wait = known_state(slice_read_number(in));
        row.stack = (stack_id)slice_read_number(in);
        row.created_by = (stack_id)slice_read_number(in);
        row.since = slice_read_signed(in);
        if (!(flags & 1)) {
            row.lock = (name_id)slice_read_number(in);
            row.blocked_by = (int32_t)slice_read_signed(in);
            int64_t *const rest[] = {&row.folded, &row.cpu_ns, &row.runnable_ns, &row.switches,
                                     &row.faults};
            for (size_t i = 0; i < COUNT_OF(rest); i++)
                *rest[i] = slice_read_signed(in);
        }
        array_push(rows, row);
    }
}

/* Writes the samples that share the first one's track and task, and returns how many. */
static size_t put_group(struct buffer *out, const struct sample *samples, size_t available,
                        struct task *previous) {
    size_t count = 1;
    while (count < available && samples[count].track == samples->track &&
           task_compare(&samples[count].task, &samples->task) == 0)
        count++;
    put_task(out, &samples->task, previous);
    put_number(out, count);
    for (size_t i = 0; i < count; i++) {
        put_number(out, samples[i].stack - (i ? samples[i - 1].stack : 0));
        put_signed(out, samples[i].count);
        put_signed(out, samples[i].value);
    }
    return count;
}

static void put_turn_counts(struct buffer *out, const turn_counts *counts) {
    struct task previous = {0};
    for (size_t first = 0, end = 0; first < counts->count; first = end) {
        const struct turn_count *group = &counts->items[first];
        while (end < counts->count && counts->items[end].tags == group->tags &&
               task_compare(&counts->items[end].task, &group->task) == 0)
            end++;
        put_task(out, &group->task, &previous);
        put_number(out, group->tags);
        put_number(out, end - first);
        for (size_t i = 0; i < end - first; i++) {
            put_number(out, (uint64_t)(group[i].bucket - (i ? group[i - 1].bucket : 0)));
            put_number(out, (uint64_t)group[i].count);
            put_number(out, (uint64_t)group[i].total_ns);
        }
    }
}

static void read_turn_counts(struct slice_cursor *in, turn_counts *counts) {
    for (struct turn_count count = {0}; in->at < in->end;) {
        slice_read_task(in, &count.task);
        count.tags = (tags_id)slice_read_number(in);
        for (uint64_t left = slice_read_number(in), bucket = 0; left && !in->broken; left--) {
            bucket += slice_read_number(in);
            in->broken |= bucket >= TURN_BUCKETS;
            count.bucket = (uint16_t)bucket;
            count.count = (int64_t)slice_read_number(in);
            count.total_ns = (int64_t)slice_read_number(in);
            array_push(counts, count);
        }
    }
}

static void put_turn(struct buffer *out, const struct turn *turn, struct task *previous) {
    put_task(out, &turn->task, previous);
    put_number(out, turn->flags);
    put_signed(out, turn->start_us);
    put_number(out, (uint64_t)turn->length_ns);
    put_number(out, (uint64_t)turn->cpu_ns);
    put_number(out, turn->stack);
    put_number(out, turn->tags);
    put_number(out, turn->sample_count);
    for (size_t i = 0; i < turn->sample_count; i++) {
        put_number(out, turn->samples[i].stack);
        put_number(out, turn->samples[i].tags);
        put_number(out, (uint64_t)turn->samples[i].value_ns);
    }
}

static void read_turns(struct slice_cursor *in, turn_list *turns) {
    for (struct turn turn = {0}; in->at < in->end && !in->broken;) {
        slice_read_task(in, &turn.task);
        turn.flags = (uint32_t)slice_read_number(in);
        turn.start_us = slice_read_signed(in);
        turn.length_ns = (int64_t)slice_read_number(in);
        turn.cpu_ns = (int64_t)slice_read_number(in);
        turn.stack = (stack_id)slice_read_number(in);
        turn.tags = (tags_id)slice_read_number(in);
        turn.sample_count = slice_read_number(in);
        in->broken |= turn.sample_count > TURN_MAX_SAMPLES || turns->count == TURNS_IN_A_BATCH;
        if (in->broken)
            return;
        for (size_t i = 0; i < turn.sample_count; i++) {
            turn.samples[i].stack = (stack_id)slice_read_number(in);
            turn.samples[i].tags = (tags_id)slice_read_number(in);
            turn.samples[i].value_ns = (int64_t)slice_read_number(in);
        }
        array_push(turns, turn);
    }
}

struct slice *slice_pack(const struct batch *batch) {
    struct buffer out = {0}, section = {0}, tags = {0};
    int32_t pid = 0;
    array_each (reading, &batch->readings) {
        put_signed(&section, (int64_t)reading->pid - pid);
        put_number(&section, reading->series);
        put_signed(&section, reading->value);
        pid = reading->pid;
    }
    put_section(&out, SECTION_READINGS, &section);

    struct task previous = {0};
    array_each (row, &batch->threads)
        put_row(&section, row, &previous);
    put_section(&out, SECTION_THREADS, &section);
    if (batch->threads.count)
        put_tags(&tags, SECTION_THREADS, &batch->threads.items->tags, batch->threads.count,
                 sizeof(struct thread_row));

    put_turn_counts(&section, &batch->turn_counts);
    put_section(&out, SECTION_TURN_COUNTS, &section);
    previous = (struct task){0};
    array_each (turn, &batch->turns)
        put_turn(&section, turn, &previous);
    put_section(&out, SECTION_TURNS, &section);
    put_earlier_states(&section, &batch->threads);
    put_section(&out, SECTION_EARLIER_STATES, &section);

    const struct sample *samples = batch->samples.items;
    for (size_t at = 0, count = batch->samples.count; at < count;) {
        track_id track = samples[at].track;
        size_t first = at;
        previous = (struct task){0};
        while (at < count && samples[at].track == track)
            at += put_group(&section, samples + at, count - at, &previous);
        put_section(&out, SECTION_FIRST_TRACK + (uint64_t)track, &section);
        put_tags(&tags, SECTION_FIRST_TRACK + (uint64_t)track, &samples[first].tags, at - first,
                 sizeof *samples);
    }
    /* Last, so that the search for a track never has to skip them. */
    array_append(&out, tags.items, tags.count);
    array_free(&tags);
    array_free(&section);
    struct slice *slice = slice_from_bytes(batch->from, batch->to, out.items, out.count);
    array_free(&out);
    return slice;
}

struct slice *slice_from_bytes(int64_t from, int64_t to, const void *bytes, size_t size) {
    struct slice *slice = memory_resize(NULL, sizeof *slice + size, 1);
    *slice = (struct slice){.from = from, .to = to, .references = 1, .size = size};
    if (size)
        memcpy(slice->bytes, bytes, size);
    return slice;
}

struct slice *slice_retain(struct slice *slice) {
    slice->references++;
    return slice;
}

void slice_release(struct slice *slice) {
    if (slice && --slice->references == 0)
        free(slice);
}

static bool next_section(struct slice_cursor *in, uint64_t *kind, struct slice_cursor *section) {
    if (in->at == in->end)
        return false;
    *kind = slice_read_number(in);
    uint64_t size = slice_read_number(in);
    in->broken |= size > (uint64_t)(in->end - in->at);
    if (in->broken)
        return false;
    *section = (struct slice_cursor){in->at, in->at + size, false};
    in->at += size;
    return true;
}

static struct slice_cursor find_section(const struct slice *slice, uint64_t wanted) {
    struct slice_cursor in = {slice->bytes, slice->bytes + slice->size, false}, section;
    for (uint64_t kind; next_section(&in, &kind, &section);)
        if (kind == wanted)
            return section;
    return (struct slice_cursor){0};
}

struct track_reader slice_track(const struct slice *slice, track_id track) {
    return (struct track_reader){.cursor = find_section(slice, SECTION_FIRST_TRACK + track),
                                 .sample.track = track};
}

struct tag_runs slice_track_tags(const struct slice *slice, track_id track) {
    return (struct tag_runs){find_section(slice, SECTION_TAGS + SECTION_FIRST_TRACK + track)};
}

static void read_readings(struct slice_cursor *in, struct batch *batch) {
    for (int32_t pid = 0; in->at < in->end;) {
        pid = (int32_t)wrapping_add(pid, slice_read_signed(in));
        uint64_t series = slice_read_number(in);
        int64_t value = slice_read_signed(in);
        if (series < SERIES_MAX)
            array_push(&batch->readings, (struct reading){pid, (series_id)series, value});
    }
}

static void read_samples(struct slice_cursor *in, track_id track, struct tag_runs *tags,
                         struct batch *batch) {
    struct track_reader reader = {.cursor = *in, .sample.track = track};
    while (slice_next_task(&reader))
        while (slice_next_sample(&reader)) {
            reader.sample.tags = slice_next_tags(tags);
            array_push(&batch->samples, reader.sample);
        }
    *in = reader.cursor;
}

bool slice_unpack(const struct slice *slice, enum slice_parts parts, struct batch *batch) {
    batch_clear(batch);
    batch->from = slice->from;
    batch->to = slice->to;
    struct slice_cursor in = {slice->bytes, slice->bytes + slice->size, false}, section;
    uint64_t least = 0;
    for (uint64_t kind; next_section(&in, &kind, &section);) {
        bool is_track = kind >= SECTION_FIRST_TRACK && kind < SECTION_FIRST_TRACK + TRACK_LIMIT;
        /* Each comes once and in order, which also bounds the searches for their tags. */
        if ((is_track || kind == SECTION_THREADS) && kind < least)
            return false;
        struct tag_runs tags = {0};
        if (kind == SECTION_READINGS && (parts & SLICE_READINGS)) {
            read_readings(&section, batch);
        } else if (kind == SECTION_THREADS && (parts & SLICE_THREADS)) {
            tags.cursor = find_section(slice, SECTION_TAGS + kind);
            read_rows(&section, &tags, &batch->threads);
            struct slice_cursor earlier = find_section(slice, SECTION_EARLIER_STATES);
            read_earlier_states(&earlier, &batch->threads);
            section.broken |= earlier.broken;
            least = kind + 1;
        } else if (kind == SECTION_TURN_COUNTS && (parts & SLICE_TURN_COUNTS)) {
            read_turn_counts(&section, &batch->turn_counts);
        } else if (kind == SECTION_TURNS && (parts & SLICE_TURNS)) {
            read_turns(&section, &batch->turns);
        } else if (is_track && (parts & SLICE_SAMPLES)) {
            tags.cursor = find_section(slice, SECTION_TAGS + kind);
            read_samples(&section, (track_id)(kind - SECTION_FIRST_TRACK), &tags, batch);
            least = kind + 1;
        }
        if (section.broken || tags.cursor.broken)
            return false;
    }
    return !in.broken;
}
