#include "core/formats/sample_log.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

enum {
    MAX_CELLS = 4000,
    /* Past twice this many rows, twins are added up, and then cells merged to get back to it. */
    ROW_BUDGET = 1 << 20,
    FEWEST_CELLS = 100,
    /* A chart of slices that hold one sample or none would show only spikes. */
    SMOOTH_SAMPLES = 10,
    SMOOTH_ENOUGH_MS = 100,
};

void sample_log_measure(struct sample_log *log, size_t position, const char *name, const char *unit,
                        bool uses_count) {
    struct names *names = &log->import.model->names;
    struct profile *profile = &log->profiles.items[position].profile;
    profile->measures[profile->measure_count++] = (struct measure){
        .name = names_intern(names, name),
        .unit = names_intern(names, unit),
        .track = sample_log_track(position),
        .uses_count = uses_count,
        .scale = 1,
    };
}

static int64_t divide_down(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

static int64_t cell_of(const struct sample_log *log, int64_t time) {
    return divide_down(time - log->origin, log->width);
}

static void move_samples(struct batch *to, struct batch *from) {
    array_append(&to->samples, from->samples.items, from->samples.count);
    batch_free(from);
}

/* Widths go 1, 5, 10, 50 ms and so on, so that each cell lies within one of the next width. */
static void widen(struct sample_log *log) {
    int64_t leading = log->width;
    while (leading >= 10)
        leading /= 10;
    int64_t factor = leading == 1 ? 5 : 2, first = divide_down(log->first_cell, factor);
    cell_list wider = {0};
    for (size_t i = 0; i < log->cells.count; i++) {
        size_t at = (size_t)(divide_down(log->first_cell + (int64_t)i, factor) - first);
        array_cover(&wider, at + 1);
        move_samples(&wider.items[at], &log->cells.items[i]);
    }
    array_free(&log->cells);
    log->cells = wider;
    log->first_cell = first;
    log->width *= factor;
}

static void prepend_cells(struct sample_log *log, size_t count) {
    cell_list cells = {0};
    array_cover(&cells, count);
    array_append(&cells, log->cells.items, log->cells.count);
    array_free(&log->cells);
    log->cells = cells;
    log->first_cell -= (int64_t)count;
}

void sample_log_cover(struct sample_log *log, int64_t time) {
    if (!log->width) {
        log->origin = log->earliest = log->latest = time;
        log->width = MILLISECOND;
    }
    log->earliest = MIN(log->earliest, time);
    log->latest = MAX(log->latest, time);
    while ((log->latest - log->earliest) / log->width >= MAX_CELLS)
        widen(log);
    if (cell_of(log, time) < log->first_cell)
        prepend_cells(log, (size_t)(log->first_cell - cell_of(log, time)));
    array_cover(&log->cells, (size_t)(cell_of(log, log->latest) - log->first_cell) + 1);
}

static void make_room(struct sample_log *log) {
    for (;; widen(log)) {
        log->rows = 0;
        array_each (cell, &log->cells) {
            struct batch tidy = {0};
            batch_tidy(cell);
            /* The copy has no room to spare. */
            move_samples(&tidy, cell);
            *cell = tidy;
            log->rows += cell->samples.count;
        }
        if (log->rows <= ROW_BUDGET || log->cells.count <= FEWEST_CELLS)
            break;
    }
    log->rows_when_tidy = log->rows;
}

void sample_log_add(struct sample_log *log, int64_t time, struct sample sample) {
    if (time == SAMPLE_LOG_NO_TIME) {
        log->lacks_times = true;
        time = log->origin;
    }
    log->overflows |= __builtin_add_overflow(log->counts, sample.count, &log->counts) ||
                      __builtin_add_overflow(log->values, sample.value, &log->values);
    sample_log_cover(log, time);
    struct batch *cell = &log->cells.items[cell_of(log, time) - log->first_cell];
    array_push(&cell->samples, sample);
    if (++log->rows > 2 * MAX(log->rows_when_tidy, ROW_BUDGET))
        make_room(log);
}

void sample_log_add_span(struct sample_log *log, int64_t from, struct sample sample) {
    int64_t to = from + sample.value;
    sample_log_cover(log, from);
    sample_log_cover(log, to);
    do {
        sample.value = MIN(to, log->origin + (cell_of(log, from) + 1) * log->width) - from;
        sample_log_add(log, from, sample);
        sample.count = 0;
        from += sample.value;
    } while (from < to);
}

static void name_processes(const struct sample_log *log, struct batch *batch) {
    array_each (sample, &batch->samples)
        sample->task.process = (name_id)map_get(&log->process_names, (uint32_t)sample->task.pid);
}

static void add_readings(const struct sample_log *log, struct batch *batch) {
    array_each (sample, &batch->samples) {
        size_t position = (size_t)(sample->track - TRACK_FIRST_IMPORTED);
        int64_t value = log->profiles.items[position].charts_time ? sample->value : sample->count;
        if (!log->idle_stack || sample->stack != log->idle_stack)
            array_push(&batch->readings,
                       (struct reading){sample->task.pid,
                                        (series_id)(SERIES_FIRST_CUSTOM + position), value});
    }
}

/* In the model's milliseconds. */
static int64_t start_of_cell(const struct sample_log *log, size_t position) {
    int64_t time = log->origin + (log->first_cell + (int64_t)position) * log->width;
    return MAX(time - log->earliest, 0) / MILLISECOND;
}

static void append_slices(struct sample_log *log) {
    while (log->width < SMOOTH_ENOUGH_MS * MILLISECOND && log->cells.count > FEWEST_CELLS / 2 &&
           log->counts && (uint64_t)log->counts < SMOOTH_SAMPLES * log->cells.count)
        widen(log);
    int64_t end = MAX((log->latest - log->earliest + MILLISECOND - 1) / MILLISECOND, 1);
    int64_t shortest = MAX(log->width / MILLISECOND / 2, 1);
    struct batch batch = {0};
    for (size_t i = 0; i < log->cells.count; i++) {
        bool is_last = i + 1 == log->cells.count;
        move_samples(&batch, &log->cells.items[i]);
        batch.to = is_last ? end : start_of_cell(log, i + 1);
        /* A sliver at either end joins its neighbour, or its rate would stand out as a peak. */
        if (!is_last && (batch.to - batch.from < shortest || end - batch.to < shortest))
            continue;
        /* Where nothing happened, a few long slices will do. */
        if (!is_last && !batch.samples.count && !log->cells.items[i + 1].samples.count &&
            batch.to - batch.from < end / FEWEST_CELLS)
            continue;
        name_processes(log, &batch);
        add_readings(log, &batch);
        model_append(log->import.model, &batch);
        batch_clear(&batch);
        batch.from = batch.to;
    }
    batch_free(&batch);
}

static void append_one_slice(struct sample_log *log) {
    struct batch all = {0};
    array_each (cell, &log->cells)
        move_samples(&all, cell);
    name_processes(log, &all);
    model_append(log->import.model, &all);
    batch_free(&all);
}

bool sample_log_finish(struct sample_log *log, struct error *error) {
    struct model *model = log->import.model;
    if (log->overflows)
        return fail(error, "its values add up to more than 2^63");
    bool has_timeline = log->cells.count && !log->lacks_times;
    import_end(&log->import);
    for (size_t i = 0; i < log->profiles.count; i++) {
        const struct logged_profile *logged = &log->profiles.items[i];
        catalog_add_profile(&model->catalog, &logged->profile);
        if (has_timeline)
            model->catalog.series[SERIES_FIRST_CUSTOM + i] = (struct series){
                .name = logged->chart,
                .unit = names_intern(&model->names, logged->charts_time ? "nanoseconds" : "count"),
                .is_flow = true,
                .scale = 1,
            };
    }
    if (has_timeline)
        append_slices(log);
    else
        append_one_slice(log);
    return true;
}

void sample_log_free(struct sample_log *log) {
    array_each (cell, &log->cells)
        batch_free(cell);
    array_free(&log->cells);
    array_free(&log->profiles);
    map_free(&log->process_names);
    import_free(&log->import);
}
