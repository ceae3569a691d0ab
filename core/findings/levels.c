#include "core/findings/levels.h"

#include "core/base/numbers.h"

enum { LEAST_POINTS = 5 };
/* A process that gives some back now and then stays just under its limit, */
static const double FULL_SHARE = 0.97;
/* or is back at it within this time. */
enum { RESPITE_MS = 5000 };

static const struct {
    series_id series;
    enum level level;
} sources[] = {
    {SERIES_HEAP, LEVEL_HEAP},
    {SERIES_MAPPED, LEVEL_MAPPED},
    {SERIES_RSS_ANONYMOUS, LEVEL_PRIVATE},
    {SERIES_SWAP, LEVEL_PRIVATE},
    {SERIES_RSS_STACKS, LEVEL_STACKS},
    {SERIES_RSS_RETAINED, LEVEL_RETAINED},
    {SERIES_THREADS, LEVEL_THREADS},
    {SERIES_THREAD_LIMIT, LEVEL_THREAD_LIMIT},
    {SERIES_THREAD_LIMIT_CAUSE, LEVEL_THREAD_LIMIT_CAUSE},
    {SERIES_ENDED_STACKS, LEVEL_ENDED_STACKS},
    {SERIES_STACK_LIMIT, LEVEL_STACK_LIMIT},
    {SERIES_FDS, LEVEL_FDS},
    {SERIES_FD_LIMIT, LEVEL_FD_LIMIT},
};

static void add_reading(struct levels *levels, int64_t time, const struct reading *reading) {
    if (!levels->points.count || array_last(&levels->points).time != time)
        array_push(&levels->points, (struct level_point){time});
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (sources[i].series == reading->series)
            array_last(&levels->points).values[sources[i].level] += (double)reading->value;
}

static void find_name(struct levels *levels) {
    const struct history *history = &levels->model->history;
    struct batch batch = {0};
    int64_t time = array_last(&levels->points).time;
    size_t last = history_span(history, (struct range){time, time}).last;
    slice_unpack(history->slices.items[last - (last > 0)], SLICE_THREADS, &batch);
    array_each (row, &batch.threads)
        if (row->task.pid == levels->pid)
            levels->name = row->task.process;
    batch_free(&batch);
}

void levels_list(const struct model *model, struct range range, int32_t pid, process_levels *list) {
    struct span span = history_span(&model->history, range);
    struct batch batch = {0};
    struct map positions = {0};
    for (size_t i = span.first; i < span.last; i++) {
        slice_unpack(model->history.slices.items[i], SLICE_READINGS, &batch);
        array_each (reading, &batch.readings)
            if (reading->pid && (!pid || reading->pid == pid))
                add_reading(map_item(&positions, list, (uint32_t)reading->pid,
                                     (struct levels){model, reading->pid, .range = range,
                                                     .parts_from = range.from}),
                            batch.to, reading);
    }
    array_each (levels, list) {
        array_keep(point, &levels->points, point->values[LEVEL_THREADS] > 0);
        if (levels->points.count >= LEAST_POINTS)
            find_name(levels);
        else
            array_free(&levels->points);
    }
    array_keep(levels, list, levels->points.count);
    map_free(&positions);
    batch_free(&batch);
}

void levels_free(process_levels *list) {
    array_each (levels, list)
        array_free(&levels->points);
    array_free(list);
}

const struct level_point *levels_at(const struct levels *levels, int64_t time) {
    size_t at = array_count_leading(point, &levels->points, point->time < time);
    return &levels->points.items[MIN(at, levels->points.count - 1)];
}

struct curve levels_curve(const struct levels *levels, enum level level) {
    struct curve curve = {.range = levels->range};
    array_each (point, &levels->points)
        array_push(&curve.points, (struct curve_point){point->time, point->values[level]});
    return curve;
}

double levels_change(const struct levels *levels, enum level level, struct range range) {
    return levels_at(levels, range.to)->values[level] -
           levels_at(levels, range.from)->values[level];
}

bool levels_find_trend(const struct levels *levels, enum level level, double least,
                       struct trend *trend) {
    struct curve curve = levels_curve(levels, level);
    bool is_found = trend_find(&curve, least, trend);
    array_free(&curve.points);
    return is_found;
}

struct range levels_time_at_limit(const struct levels *levels, enum level level, enum level limit) {
    const struct level_point *last = &array_last(&levels->points);
    struct range full = {0};
    for (const struct level_point *point =
             MAX(levels_at(levels, levels->range.from), levels->points.items + 1);
         point <= last; point++) {
        double most = point->values[limit];
        if (most <= 0 || point->values[level] < MIN(FULL_SHARE * most, most - 1))
            continue;
        if (!full.to || point[-1].time - full.to > RESPITE_MS)
            full.from = point[-1].time;
        full.to = point->time;
    }
    if (full.to && last->time - full.to <= MIN(RESPITE_MS, range_length(full)))
        full.to = last->time;
    return full;
}
