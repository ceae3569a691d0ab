#include "core/base/units.h"
#include "core/formats/readers.h"
#include "core/stream/reader.h"

static void warn_of_early_end(struct model *model, const char *damage) {
    /* Make room for this notice, which matters more than any in the recording. */
    if (model->notices.count == MODEL_MAX_NOTICES)
        model->notices.count--;
    struct amount length = units_duration(history_end(&model->history));
    model_notice(model, "the recording is cut off at %s, and shown up to there%s%s", length.text,
                 damage ? ": " : "", damage ?: "");
}

static bool recognizes(const struct head *head) {
    const char *newline = memchr(head->bytes, '\n', head->size);
    size_t size = MIN(newline ? (size_t)(newline - head->bytes) : head->size, 1024);
    return head->bytes[0] == '{' && memmem(head->bytes, size, "\"type\"", 6) &&
           memmem(head->bytes, size, "\"hello\"", 7);
}

static bool read_recording(struct model *model, struct input *input, struct error *error) {
    struct stream_reader reader;
    stream_reader_init(&reader, model);
    model->history.held_from = 0;
    bool is_sound;
    do {
        is_sound = stream_reader_feed(&reader, input->bytes.items, input->bytes.count, error);
        input->bytes.count = 0;
    } while (is_sound && input_more(input));
    /* A last line that lacks only its newline still counts. */
    if (is_sound && reader.line.count)
        stream_reader_feed(&reader, "\n", 1, &(struct error){0});
    stream_reader_free(&reader);
    is_sound = is_sound && input_check(input, error);
    if (input->state == INPUT_REFUSED)
        return input_check(input, error);
    if (!reader.has_greeting)
        return is_sound ? fail(error, "the recording is cut off in its first line") : false;
    if (!is_sound || !reader.is_complete)
        warn_of_early_end(model, is_sound ? NULL : error->message);
    return true;
}

const struct reader recording_reader = {recognizes, read_recording};
