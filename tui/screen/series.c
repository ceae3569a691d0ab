#include "tui/screen/series.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

enum { MIB = 1 << 20 };

static const struct chart_kind charts[CHART_BUILTIN_COUNT] = {
    [CHART_CPU] = {"CPU", SCALE_CORES, false, SECOND / 10, {{"cpu", {{SERIES_CPU, 1}}}}},
    [CHART_MEMORY] = {"Memory",
                      SCALE_BYTES,
                      false,
                      MIB,
                      {{"rss", {{SERIES_RSS, 1}}}, {"heap", {{SERIES_HEAP, 1}}, true}}},
    [CHART_THREADS] = {"Threads",
                       SCALE_COUNT,
                       false,
                       2,
                       {{"all", {{SERIES_THREADS, 1}}},
                        {"run", {{SERIES_THREADS_RUNNING, 1}}},
                        {"ready", {{SERIES_THREADS_RUNNABLE, 1}}},
                        {"disk", {{SERIES_THREADS_DISK, 1}}}}},
    [CHART_PAUSES] = {"Pauses",
                      SCALE_TIME,
                      true,
                      10 * MILLISECOND,
                      {{"paused", {{SERIES_PAUSED, 1}}, true},
                       {"cpu", {{SERIES_STALLED_CPU, 1}}},
                       {"disk", {{SERIES_STALLED_DISK, 1}}}}},
    [CHART_MEMORY_USE] =
        {"Memory",
         SCALE_BYTES,
         false,
         MIB,
         {{"rss", {{SERIES_RSS, 1}}},
          {"heap", {{SERIES_HEAP, 1}}, true},
          {"mapped", {{SERIES_MAPPED, 1}}, true},
          {"rest", {{SERIES_RSS, 1}, {SERIES_HEAP, -1}, {SERIES_MAPPED, -1}}, true}}},
    [CHART_RESIDENT] = {"Resident",
                        SCALE_BYTES,
                        false,
                        MIB,
                        {{"rss", {{SERIES_RSS, 1}}},
                         {"anon", {{SERIES_RSS_ANONYMOUS, 1}}},
                         {"file", {{SERIES_RSS_FILE, 1}}},
                         {"shared",
                          {{SERIES_RSS, 1}, {SERIES_RSS_ANONYMOUS, -1}, {SERIES_RSS_FILE, -1}}}}},
    [CHART_ALLOCATION] =
        {"Allocation", SCALE_BYTES, true, MIB, {{"allocated", {{SERIES_ALLOCATED, 1}}, true}}},
    [CHART_SAMPLES] = {"Samples",
                       SCALE_COUNT,
                       true,
                       10,
                       {{"taken", {{SERIES_SAMPLES, 1}}},
                        {"cut", {{SERIES_CUT, 1}}},
                        {"lost", {{SERIES_LOST, 1}}}}},
    [CHART_COST] = {"Collector", SCALE_CORES, false, SECOND / 50, {{"cpu", {{SERIES_COST, 1}}}}},
};

struct chart_kind series_chart(const struct model *model, int chart) {
    if (chart >= SERIES_FIRST_CUSTOM) {
        const struct series *series = &model->catalog.series[chart];
        const char *name = model_text(model, series->name);
        return (struct chart_kind){
            name, SCALE_COUNT, series->is_flow, 0, {{name, {{(series_id)chart, 1}}}}, 1};
    }
    struct chart_kind kind = charts[chart];
    for (size_t i = 0; i < PALETTE_LINES && charts[chart].lines[i].label; i++)
        if (model->host.has_probes || !charts[chart].lines[i].needs_probes)
            kind.lines[kind.line_count++] = charts[chart].lines[i];
    return kind;
}

double series_value(const struct model *model, const struct chart_line *line,
                    const struct readings *readings) {
    double sum = 0;
    for (size_t i = 0; i < COUNT_OF(line->terms) && line->terms[i].sign; i++)
        sum += line->terms[i].sign * readings_rate(model, readings, line->terms[i].series);
    /* Heap that was never touched is not resident, so a remainder can come out below zero. */
    return line->terms[1].sign ? MAX(sum, 0) : sum;
}

void series_read(const struct model *model, struct range range, int32_t pid, reading_list *list) {
    struct slice *const *slices = model->history.slices.items;
    struct span span = history_span(&model->history, range);
    span.first -= span.first && slices[span.first - 1]->to > range.from;
    span.last += span.last < model->history.slices.count && slices[span.last]->from < range.to;
    list->count = 0;
    array_reserve(list, span.last - span.first);
    for (size_t i = span.first; i < span.last; i++)
        if (slices[i]->to > slices[i]->from)
            readings_of_span(model, (struct span){i, i + 1}, pid, &list->items[list->count++]);
}

struct peak {
    struct range range;
    double height;
};

typedef ARRAY(struct peak) peaks;

static int compare_heights(const void *left, const void *right) {
    const struct peak *a = left, *b = right;
    return ORDER(b->height, a->height) ?: ORDER(b->range.from, a->range.from);
}

static void measure_slices(const struct model *model, int chart, struct range within, int32_t pid,
                           peaks *slices) {
    struct chart_kind kind = series_chart(model, chart);
    reading_list list = {0};
    series_read(model, within, pid, &list);
    array_each (readings, &list) {
        double height = 0;
        for (int i = 0; i < kind.line_count; i++)
            height += series_value(model, &kind.lines[i], readings);
        array_push(slices, (struct peak){readings->range, height});
    }
    array_free(&list);
}

/* A peak is a run of slices that stand well above the usual level. */
static void list_peaks(const peaks *slices, peaks *found) {
    peaks sorted = {0};
    array_append(&sorted, slices->items, slices->count);
    array_sort(&sorted, compare_heights);
    double top = sorted.items[0].height, usual = sorted.items[sorted.count / 2].height;
    if (top - usual <= top / 10)
        usual = sorted.items[sorted.count * 9 / 10].height;
    array_free(&sorted);
    bool is_in_peak = false;
    array_each (slice, slices) {
        double excess = slice->height - usual;
        bool stands_out = top - usual > top / 10 && excess > (top - usual) / 4;
        if (stands_out && !is_in_peak)
            array_push(found, (struct peak){slice->range, 0});
        if (stands_out) {
            array_last(found).range.to = slice->range.to;
            array_last(found).height = MAX(array_last(found).height, excess);
        }
        is_in_peak = stands_out;
    }
    /* Recent slices are shorter, and so noisier: judge them as if spread over a second. */
    array_each (peak, found)
        peak->height *= (double)MIN(peak->range.to - peak->range.from, 1000);
    array_sort(found, compare_heights);
}

size_t series_find_peak(const struct model *model, int chart, struct range within, int32_t pid,
                        size_t rank, struct range *peak) {
    peaks slices = {0}, found = {0};
    measure_slices(model, chart, within, pid, &slices);
    if (slices.count)
        list_peaks(&slices, &found);
    size_t count = found.count;
    if (count)
        *peak = found.items[rank % count].range;
    array_free(&slices);
    array_free(&found);
    return count;
}
