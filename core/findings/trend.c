#include "core/findings/trend.h"

#include "core/base/numbers.h"

#include <math.h>

/* Anything shorter is a burst. A stretch at the end of a longer range has to last longer, since
 * many such are tried. */
enum { LEAST_MS = 3500, LEAST_LATE_MS = 6000 };
/* A process takes its working memory and starts its threads at once. */
enum { START_MS = 1000 };
enum { PARTS = 4 };
/* Each part must add this share of an even step. Less is a jump with a plateau beside it. */
static const double LEAST_STEP = 0.4;
/* A cache fills ever more slowly as its hits grow. A leak keeps its pace. */
static const double LEAST_LATE_PACE = 0.6;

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
    {SERIES_ENDED_STACKS, LEVEL_ENDED_STACKS},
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
                                     (struct levels){model, reading->pid}),
                            batch.to, reading);
    }
    array_each (levels, list) {
        array_keep(point, &levels->points, point->values[LEVEL_THREADS] > 0);
        if (levels->points.count > PARTS)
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

static size_t first_from(const struct levels *levels, int64_t time) {
    return array_count_leading(point, &levels->points, point->time < time);
}

double levels_change(const struct levels *levels, enum level level, struct range range) {
    size_t first = MIN(first_from(levels, range.from), levels->points.count - 1);
    return array_last(&levels->points).values[level] - levels->points.items[first].values[level];
}

/* Whether the last new high is no further back than the pauses between earlier ones would explain.
 */
static bool is_still_rising(const struct levels *levels, enum level level, size_t first,
                            double noise) {
    const struct level_point *high = &levels->points.items[first],
                             *last = &array_last(&levels->points);
    int64_t longest = 0;
    for (const struct level_point *point = high; point <= last; point++)
        if (point->values[level] > high->values[level] + noise) {
            longest = MAX(longest, point->time - high->time);
            high = point;
        }
    return last->time - high->time <= 2 * longest;
}

/* It goes by the lowest value of each part, which bursts that are freed again do not raise. */
static bool rises_from(const struct levels *levels, enum level level, int64_t from, double least,
                       struct trend *trend) {
    const struct level_point *last = &array_last(&levels->points);
    size_t first = first_from(levels, from);
    from = levels->points.items[first].time;
    double floors[PARTS] = {INFINITY, INFINITY, INFINITY, INFINITY};
    int64_t starts[PARTS] = {0};
    for (size_t i = levels->points.count; i-- > first;) {
        const struct level_point *point = &levels->points.items[i];
        int64_t part = (point->time - from) * PARTS / (last->time - from + 1);
        floors[part] = MIN(floors[part], point->values[level]);
        starts[part] = point->time;
    }
    double rise = floors[PARTS - 1] - floors[0], step = rise / (PARTS - 1);
    double growth = rise * (double)(last->time - from) / (double)MAX(starts[PARTS - 1] - from, 1);
    if (!isfinite(step) || growth < least)
        return false;
    for (size_t i = 1; i < PARTS; i++)
        if (!(floors[i] - floors[i - 1] >= LEAST_STEP * step))
            return false;
    double early = floors[2] - floors[0], late = last->values[level] - floors[2];
    if (late < LEAST_LATE_PACE * early || !is_still_rising(levels, level, first, growth / 100))
        return false;
    *trend = (struct trend){{from, last->time},
                            growth,
                            growth * 1000 / (double)(last->time - from),
                            last->values[level]};
    return true;
}

bool trend_find(const struct levels *levels, enum level level, double least, struct trend *trend) {
    int64_t end = array_last(&levels->points).time;
    int64_t length = end - levels->points.items[0].time - START_MS;
    for (int64_t shortest = LEAST_MS; length >= shortest; shortest = LEAST_LATE_MS) {
        if (rises_from(levels, level, end - length, least, trend))
            return true;
        length = length * 3 / 4;
    }
    return false;
}
