/* What a viewer would do with a model that a fuzzer got past a reader. */
#pragma once

#include "core/analysis/dataset.h"
#include "core/analysis/functions.h"
#include "core/analysis/slow_turns.h"
#include "core/formats/merge.h"
#include "core/formats/readers.h"
#include "core/formats/save.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Runs a reader on bytes in memory. */
static inline bool exercise_reader(reader_function *reader, struct model *model, const void *bytes,
                                   size_t size) {
    struct input input = {.fd = -1, .state = INPUT_ENDED, .total = size};
    /* No spare room, so that reading past the end is caught. */
    input.bytes = (struct buffer){memory_resize(NULL, size, 1), size, size};
    if (size)
        memcpy(input.bytes.items, bytes, size);
    bool is_read = reader(model, &input, &(struct error){0});
    input_close(&input);
    return is_read;
}

static inline void exercise_selection(const struct query *query) {
    static const struct format *const formats[] = {&format_folded,   &format_pprof, &format_svg,
                                                   &format_d3,       &format_text,  &format_trace,
                                                   &format_recording};
    struct selection selection;
    function_totals totals = {0};
    struct buffer out = {0};
    selection_init(&selection);
    selection_update(&selection, query);
    functions_total(&selection, &totals);
    functions_allocation_sites(&selection, &totals);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        out.count = 0;
        formats[i]->write(&selection, &out);
    }
    array_free(&out);
    array_free(&totals);
    selection_free(&selection);
}

static inline void exercise_turns(const struct query *query) {
    struct slow_turns slow = {0};
    struct turn_bar bars[TURN_MAX_BARS];
    slow_turns_update(&slow, &(struct turn_query){query->dataset.model, RANGE_ALL, query->filter,
                                                  query->group_key});
    turn_histogram_bars(&slow.histogram, 4, bars);
    turn_histogram_slow_threshold(&slow.histogram);
    array_each (turn, &slow.slowest)
        slow_turns_follow(query->dataset.model, turn);
    slow_turns_free(&slow);
}

/* The bits of `choices` pick the profile and the options. */
static inline void exercise_model(const struct model *model, uint64_t choices) {
    if (model->catalog.profiles.count == 0)
        return;
    const struct profile *profile =
        &model->catalog.profiles.items[(choices >> 8) % model->catalog.profiles.count];
    struct dataset dataset = {model, profile, profile->default_measure, RANGE_ALL};
    struct query query = {.dataset = dataset,
                          .group_key = (const char *[]){NULL, "thread", NULL, "state"}[choices & 3],
                          .inverted = choices & 2,
                          .hides_inlined = choices & 4,
                          .as_change = choices & 8,
                          .filter.hides_idle = (choices & 48) == 48};
    if (choices & 64)
        query.base = dataset;
    struct model merged;
    struct error error;
    model_init(&merged, MODEL_VIEWER_BUDGET);
    if (choices & 128 && merge_models(&merged, (struct dataset[]){dataset, dataset}, 2, &error) &&
        !dataset_choose(&query.dataset, &merged, NULL, NULL, &error))
        abort();
    exercise_selection(&query);
    exercise_turns(&query);
    model_free(&merged);
}
