#include "core/base/numbers.h"
#include "core/formats/folded_line.h"
#include "core/formats/import.h"
#include "core/formats/readers.h"
#include "core/formats/utf16.h"

#include <errno.h>

enum {
    MAX_TEXT_GIB = 2,
    MAX_LINE = 16 << 20,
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
    iconv_t from_utf16;      /* NULL for UTF-8. */
    struct buffer converted;
    char line_end;
    size_t lines, valid, skipped, first_skipped;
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

static void read_line(struct folded_reader *reader, const char *text, size_t size) {
    struct folded_line line;
    enum folded_verdict verdict = folded_line_parse(text, size, &line);
    reader->lines++;
    if (verdict == FOLDED_INVALID && !reader->skipped++)
        reader->first_skipped = reader->lines;
    if (verdict != FOLDED_STACK)
        return;
    reader->valid++;
    if (reader->columns == COLUMNS_UNDECIDED && !line.has_two_counts)
        decide(reader, COLUMNS_ONE);
    if (reader->columns != COLUMNS_UNDECIDED) {
        add_line(reader, &line);
        return;
    }
    buffer_add(&reader->undecided, text, size);
    buffer_add(&reader->undecided, "\n", 1);
    if (reader->undecided.count > MAX_UNDECIDED)
        decide(reader, COLUMNS_TWO);
}

/* Removes the whole lines of the text. */
static void read_lines(struct folded_reader *reader, struct buffer *text) {
    if (text->count == 0)
        return;
    if (!reader->line_end)
        reader->line_end =
            !memchr(text->items, '\n', text->count) && memchr(text->items, '\r', text->count - 1)
                ? '\r'
                : '\n';
    char *at = text->items, *end = at + text->count;
    for (char *found; reader->line_end == '\r' && (found = memchr(at, '\r', (size_t)(end - at)));) {
        *found = '\n';
        at = found;
    }
    at = text->items;
    for (char *found; (found = memchr(at, '\n', (size_t)(end - at))); at = found + 1)
        read_line(reader, at, (size_t)(found - at));
    array_remove(text, 0, (size_t)(at - text->items));
}

static bool read_text(struct folded_reader *reader, struct input *input, struct error *error) {
    struct buffer *text = reader->from_utf16 ? &reader->converted : &input->bytes;
    do {
        if (reader->from_utf16)
            utf16_convert(reader->from_utf16, &input->bytes, text);
        read_lines(reader, text);
        if (text->count > MAX_LINE)
            return fail(error, "line %zu is longer than the limit of %d MiB", reader->lines + 1,
                        MAX_LINE >> 20);
        if (input->total > (uint64_t)MAX_TEXT_GIB << 30)
            return fail(error, "it is over the limit of %d GiB for folded text", MAX_TEXT_GIB);
    } while (input_more(input));
    if (!input_check(input, error))
        return false;
    read_line(reader, text->items, text->count);
    if (!reader->valid)
        return fail(error, "it is not a profile: no line is a folded stack with a count, such as "
                           "\"main;work 12\"");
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

bool folded_read(struct model *model, struct input *input, struct error *error) {
    struct folded_reader reader = {.import.model = model};
    const char *encoding = utf16_encoding(input->bytes.items, input->bytes.count);
    if (encoding && (intptr_t)(reader.from_utf16 = iconv_open("UTF-8", encoding)) == -1)
        return fail(error, "it is %s, which iconv cannot convert: %s", encoding, strerror(errno));
    bool is_read = read_text(&reader, input, error);
    if (is_read)
        finish(&reader);
    if (encoding)
        iconv_close(reader.from_utf16);
    array_free(&reader.converted);
    map_free(&reader.short_names);
    array_free(&reader.undecided);
    array_free(&reader.wholes);
    array_free(&reader.billionths);
    import_free(&reader.import);
    return is_read;
}
