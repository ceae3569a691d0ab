#include "core/analysis/readings.h"

#include "core/analysis/memory_split.h"
#include "core/base/numbers.h"

/* A limit holds for one process, so a sum of limits would hide the one that is about to fail. */
static void find_fullest(const struct batch *batch, const struct process_choice *processes,
                         struct readings *readings) {
    struct reading open = {0};
    double fullest = -1;
    readings->values[SERIES_FD_LIMIT] = 0;
    array_each (reading, &batch->readings) {
        if (reading->series == SERIES_FDS)
            open = *reading;
        if (reading->series != SERIES_FD_LIMIT || !process_choice_has(processes, reading->pid))
            continue;
        int64_t count = open.pid == reading->pid ? open.value : 0;
        double share = (double)count / (double)MAX(reading->value, 1);
        if (share <= fullest)
            continue;
        fullest = share;
        readings->fullest_pid = reading->pid;
        readings->values[SERIES_FDS_FULLEST] = count;
        readings->values[SERIES_FD_LIMIT] = reading->value;
    }
    if (fullest < 0)
        readings->values[SERIES_FDS_FULLEST] = readings->values[SERIES_FDS];
}

void readings_of_processes(const struct model *model, struct span span,
                           const struct process_choice *processes, struct readings *readings) {
    struct batch batch = {0};
    *readings = (struct readings){.pid = processes->pid};
    for (size_t i = span.first; i < span.last; i++) {
        slice_unpack(model->history.slices.items[i], SLICE_READINGS, &batch);
        if (i == span.first)
            readings->range.from = batch.from;
        readings->range.to = batch.to;
        array_each (reading, &batch.readings) {
            int64_t *value = &readings->values[reading->series];
            if ((process_choice_has(processes, reading->pid) ||
                 series_is_common(reading->series)) &&
                (model->catalog.series[reading->series].is_flow || i + 1 == span.last))
                *value = wrapping_add(*value, reading->value);
        }
    }
    find_fullest(&batch, processes, readings);
    batch_free(&batch);
}

void readings_of_span(const struct model *model, struct span span, int32_t pid,
                      struct readings *readings) {
    readings_of_processes(model, span, &(struct process_choice){pid}, readings);
}

void readings_of_range(const struct model *model, struct range range, int32_t pid,
                       struct readings *readings) {
    readings_of_span(model, history_span(&model->history, range), pid, readings);
}

double readings_rate(const struct model *model, const struct readings *readings, series_id id) {
    const struct series *series = &model->catalog.series[id];
    double value = (double)memory_split_level(readings, id) / (double)MAX(series->scale, 1);
    int64_t milliseconds = readings->range.to - readings->range.from;
    return !series->is_flow ? value : milliseconds > 0 ? value * 1000 / (double)milliseconds : 0;
}
