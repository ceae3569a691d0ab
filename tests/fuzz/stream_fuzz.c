#include "core/analysis/readings.h"
#include "core/analysis/threads.h"
#include "core/formats/text.h"
#include "core/stream/messages.h"
#include "tests/fuzz/exercise.h"

static void exercise_timeline(const struct model *model) {
    int64_t now = history_end(&model->history);
    thread_rows rows = {0};
    struct buffer out = {0};
    struct readings readings;
    threads_in_range(model, RANGE_ALL, &(struct sample_filter){0}, &rows);
    threads_find_deadlock(model, &rows, now, &out);
    text_write_threads(model, &rows, now, false, &out);
    readings_of_range(model, RANGE_ALL, 0, &readings);
    array_each (slice, &model->history.slices)
        message_tick(&out, model, *slice);
    array_free(&rows);
    array_free(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct model model;
    /* With no room at all, every slice goes through merging too. */
    model_init(&model, size % 2 ? MODEL_VIEWER_BUDGET : 0);
    if (exercise_reader(recording_reader.read, &model, data, size)) {
        exercise_timeline(&model);
        exercise_model(&model, map_hash(data, size));
    }
    model_free(&model);
    return 0;
}
