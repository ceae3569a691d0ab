#include "core/base/numbers.h"
#include "core/formats/folded_evidence.h"
#include "core/formats/foreign.h"
#include "core/formats/import.h"
#include "core/formats/readers.h"

enum {
    /* A file whose lines all have two counts this far is taken for a diff. */
    MAX_UNDECIDED = 16 << 20,
};

enum columns { COLUMNS_UNDECIDED, COLUMNS_ONE, COLUMNS_TWO };

struct folded_reader {
    struct import import;
    struct map short_names;            /* From a name's length and bytes to its frame. */
    ARRAY(int64_t) wholes, billionths; /* By stack. Most files never need the second. */
    int64_t total;                     /* Rounded up. */
    bool overflows;
    enum columns columns;
    struct buffer undecided; /* Lines held back until `columns` is known. */
    struct folded_evidence evidence;
    size_t valid, skipped, first_skipped;
};

/* Files with short names have the most frames for their size, so a name of under 8 bytes is cached
 * as a map key: one memory access instead of four. */
static frame_id read_frame(struct folded_reader *reader, const char *name, size_t length) {
    struct model *model = reader->import.model;
    uint64_t key = length < sizeof key ? length : 0;
    for (size_t i = 0; key && i < length; i++)
        key = key << 8 | (unsigned char)name[i];
    frame_id frame = key ? (frame_id)map_get(&reader->short_names, key) : 0;
    if (frame)
        return frame;
    frame = frames_named(&model->frames, names_intern_bytes(&model->names, name, length));
    if (key && frame)
        map_set(&reader->short_names, key, frame);
    return frame;
}

static stack_id read_stack(struct folded_reader *reader, const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        const char *separator = memchr(text + at, ';', size - at);
        size_t length = separator ? (size_t)(separator - text) - at : size - at;
        if (length) {
            frame_id frame = read_frame(reader, text + at, length);
            array_push(&reader->import.frames, frame);
        }
        at += length + 1;
    }
    return import_stack(&reader->import);
}

static void add_line(struct folded_reader *reader, const struct folded_line *line) {
    reader->overflows |=
        __builtin_add_overflow(reader->total, line->count.whole, &reader->total) ||
        __builtin_add_overflow(reader->total, line->count.billionths > 0, &reader->total);
    if (reader->overflows)
        return;
    stack_id stack = read_stack(reader, line->stack,
                                reader->columns == COLUMNS_TWO ? line->size_with_two : line->size);
    array_cover(&reader->wholes, stack + 1);
    reader->wholes.items[stack] += line->count.whole;
    if (line->count.billionths) {
        array_cover(&reader->billionths, stack + 1);
        reader->billionths.items[stack] += line->count.billionths;
    }
}

static void decide(struct folded_reader *reader, enum columns columns) {
    reader->columns = columns;
    for (size_t at = 0; at < reader->undecided.count;) {
        const char *text = reader->undecided.items + at;
        size_t size = (size_t)((const char *)rawmemchr(text, '\n') - text);
        struct folded_line line;
        if (folded_line_parse(text, size, &line) == FOLDED_STACK)
            add_line(reader, &line);
        at += size + 1;
    }
    array_free(&reader->undecided);
}

static void read_line(void *context, const struct line *text) {
    struct folded_reader *reader = context;
    struct folded_line line;
    enum folded_verdict verdict = folded_line_parse(text->text, text->size, &line);
    folded_evidence_add(&reader->evidence, text, verdict, &line);
    if (verdict == FOLDED_INVALID && !reader->skipped++)
        reader->first_skipped = text->number;
    if (verdict != FOLDED_STACK)
        return;
    reader->valid++;
    if (reader->columns == COLUMNS_UNDECIDED && !line.has_two_counts)
        decide(reader, COLUMNS_ONE);
    if (reader->columns != COLUMNS_UNDECIDED) {
        add_line(reader, &line);
        return;
    }
    buffer_add(&reader->undecided, text->text, text->size);
    buffer_add(&reader->undecided, "\n", 1);
    if (reader->undecided.count > MAX_UNDECIDED)
        decide(reader, COLUMNS_TWO);
}

static bool read_text(struct folded_reader *reader, struct input *input, struct error *error) {
    if (!lines_read(input, "folded text", read_line, reader, error))
        return false;
    if (!reader->valid)
        return fail(error, "it is not a profile: no line is a folded stack with a count, such as "
                           "\"main;work 12\"; proftop reads " READABLE_FORMATS);
    if (!folded_evidence_suffices(&reader->evidence))
        return fail(error,
                    "it is not a profile: line %zu and others are not folded stacks, such as "
                    "\"main;work 12\"; proftop reads " READABLE_FORMATS,
                    reader->evidence.first_against);
    if (reader->columns == COLUMNS_UNDECIDED)
        decide(reader, COLUMNS_TWO);
    return !reader->overflows || fail(error, "its counts add up to more than 2^63");
}

/* The smallest power of ten that makes every count whole, as far as the total leaves room. */
static int64_t choose_scale(const struct folded_reader *reader) {
    int64_t scale = 1;
    array_each (billionths, &reader->billionths)
        while (*billionths % (FOLDED_BILLION / scale) && reader->total < INT64_MAX / 10 / scale)
            scale *= 10;
    return scale;
}

static void finish(struct folded_reader *reader) {
    struct model *model = reader->import.model;
    int64_t scale = choose_scale(reader), step = FOLDED_BILLION / scale;
    struct profile profile = {.name = names_intern(&model->names, "samples")};
    import_measure(&profile,
                   (struct measure){.name = profile.name,
                                    .unit = names_intern(&model->names, "count"),
                                    .scale = scale},
                   false);
    struct batch batch = {0};
    for (stack_id stack = 0; stack < reader->wholes.count; stack++) {
        int64_t billionths = stack < reader->billionths.count ? reader->billionths.items[stack] : 0;
        int64_t value = reader->wholes.items[stack] * scale + (billionths + step / 2) / step;
        if (value)
            array_push(&batch.samples, (struct sample){.stack = stack,
                                                       .track = profile.measures[0].track,
                                                       .value = value});
    }
    import_finish(&reader->import, &profile, &batch);
    batch_free(&batch);
    if (reader->skipped)
        model_notice(model, "skipped %zu %s with no valid count (%sline %zu)", reader->skipped,
                     reader->skipped == 1 ? "line" : "lines",
                     reader->skipped == 1 ? "" : "the first is ", reader->first_skipped);
    if (reader->columns == COLUMNS_TWO)
        model_notice(model, "the lines have two counts, before and after; the second is used");
}

static bool recognizes(const struct head *head) {
    return !foreign_describe(head);
}

static bool read_folded(struct model *model, struct input *input, struct error *error) {
    struct folded_reader reader = {.import.model = model};
    bool is_read = read_text(&reader, input, error);
    if (is_read)
        finish(&reader);
    map_free(&reader.short_names);
    array_free(&reader.undecided);
    array_free(&reader.wholes);
    array_free(&reader.billionths);
    import_free(&reader.import);
    return is_read;
}

const struct reader folded_reader = {recognizes, read_folded};
