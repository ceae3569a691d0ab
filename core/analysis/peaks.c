#include "core/analysis/peaks.h"

#include "core/analysis/slow_turns.h"
#include "core/base/numbers.h"

static int compare_heights(const void *left, const void *right) {
    const struct peak *a = left, *b = right;
    return ORDER(b->height, a->height) ?: ORDER(b->range.from, a->range.from);
}

static void measure_slices(const struct model *model, int chart, struct range within,
                           const struct sample_filter *filter, peaks *slices) {
    struct chart_kind kind = chart_kind_of(model, chart);
    reading_list list = {0};
    chart_read_slices(model, within, filter->pid, &list);
    if (chart == CHART_TURNS)
        slow_turns_chart(model, filter, list.items, list.count);
    array_each (readings, &list) {
        double height = 0;
        for (int i = 0; i < kind.line_count; i++)
            height += chart_line_value(model, &kind.lines[i], readings);
        array_push(slices, (struct peak){readings->range, height});
    }
    array_free(&list);
}

/* A peak is a run of slices that stand well above the usual level. */
static void list_peaks(const peaks *slices, bool is_spread, peaks *found) {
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
        peak->height *= is_spread ? (double)MIN(peak->range.to - peak->range.from, 1000) : 1;
    array_sort(found, compare_heights);
}

void peaks_find(const struct model *model, int chart, struct range within,
                const struct sample_filter *filter, peaks *found) {
    peaks slices = {0};
    measure_slices(model, chart, within, filter, &slices);
    if (slices.count)
        list_peaks(&slices, chart != CHART_TURNS, found);
    array_free(&slices);
}
