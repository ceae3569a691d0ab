/* Memory that was freed, and that malloc keeps. */
#include "core/findings/rules.h"

#include "core/base/numbers.h"
#include "core/base/units.h"

/* glibc may keep 64 MiB at the top of its heap by design, but few programs make it keep half. */
static const double LEAST_BYTES = 32 << 20;
/* Of the private memory. Rounding up to a size class wastes a quarter at most. */
static const double LEAST_SHARE = 0.4;
/* What a block's header and alignment may take, which is not free. */
static const double OVERHEAD_A_BLOCK = 24;
/* What is used again within this time is a working set. */
enum { LEAST_MS = 4000 };
/* An arena that has this share of the peak is worth counting. */
static const double LEAST_ARENA_SHARE = 0.02;

static bool keeps_much(const struct level_point *point, double overhead) {
    double kept = point->values[LEVEL_RETAINED] - overhead;
    return kept >= LEAST_BYTES && kept >= LEAST_SHARE * point->values[LEVEL_PRIVATE];
}

/* Takes the blocks in use off the sums, and returns how many there are. */
static double subtract_heap(const struct levels *levels, struct stack_sums *sums) {
    const struct history *history = &levels->model->history;
    struct span span =
        history_span(history, (struct range){-RANGE_END, array_last(&levels->points).time});
    double blocks = 0;
    for (size_t i = span.first; i < span.last; i++)
        for (struct track_reader reader = slice_track(history->slices.items[i], TRACK_HEAP);
             slice_next_task(&reader);)
            while (slice_next_sample(&reader))
                if (reader.sample.task.pid == levels->pid) {
                    blocks += (double)reader.sample.count;
                    stack_sums_add(sums, reader.sample.stack, -(double)reader.sample.value);
                }
    return blocks;
}

/* Shares out the pages that the process gained in a slice among what it allocated then. `threads`
 * has tids for stacks. */
static void add_gain(const struct levels *levels, const struct slice *slice, double gain,
                     struct stack_sums *stacks, struct stack_sums *threads) {
    ARRAY(struct sample) own = {0};
    double allocated = 0;
    for (struct track_reader reader = slice_track(slice, TRACK_ALLOCS); slice_next_task(&reader);)
        while (slice_next_sample(&reader))
            if (reader.sample.task.pid == levels->pid && reader.sample.value > 0) {
                array_push(&own, reader.sample);
                allocated += (double)reader.sample.value;
            }
    array_each (sample, &own) {
        double bytes = (double)sample->value * MIN(gain / allocated, 1);
        stack_sums_add(stacks, sample->stack, bytes);
        stack_sums_add(threads, (stack_id)sample->task.tid, bytes);
    }
    array_free(&own);
}

/* Steady churn allocates most, but it is the peaks that take new pages. Returns how many threads
 * had a share in them. */
static size_t add_peaks(const struct levels *levels, struct range range, struct stack_sums *sums) {
    const struct history *history = &levels->model->history;
    struct span span = history_span(history, range);
    struct stack_sums threads = {0};
    double highest = 0;
    for (size_t i = span.first; i < span.last; i++) {
        struct readings readings;
        readings_of_span(levels->model, (struct span){i, i + 1}, levels->pid, &readings);
        double pages = (double)readings.values[SERIES_RSS_ANONYMOUS];
        if (pages > highest)
            add_gain(levels, history->slices.items[i], pages - highest, sums, &threads);
        highest = MAX(highest, pages);
    }
    double total = stack_sums_rank(&threads);
    size_t count =
        array_count_leading(each, &threads.all, each->value >= LEAST_ARENA_SHARE * total);
    stack_sums_free(&threads);
    return count;
}

/* Whether it has lain unused before, for half as long or more, and was then taken up again. */
static bool is_used_in_cycles(const struct levels *levels, const struct level_point *first,
                              double overhead) {
    const struct level_point *last = &array_last(&levels->points), *idle = NULL;
    for (const struct level_point *point = levels->points.items; point < first; point++) {
        if (keeps_much(point, overhead)) {
            idle = idle ?: point;
            continue;
        }
        if (idle && 2 * (point->time - idle->time) >= last->time - first->time &&
            point->values[LEVEL_HEAP] - point[-1].values[LEVEL_HEAP] >= 0 &&
            point->values[LEVEL_PRIVATE] >= 0.9 * last->values[LEVEL_PRIVATE])
            return true;
        idle = NULL;
    }
    return false;
}

static void report(const struct levels *levels, const struct level_point *first, double overhead,
                   struct stack_sums *sums, finding_list *found) {
    const struct model *model = levels->model;
    const struct level_point *last = &array_last(&levels->points);
    struct range before = {history_snap(&model->history, RANGE_ALL).from, last->time};
    size_t arenas = add_peaks(levels, before, sums);
    struct finding finding = {
        FINDING_RETAINED,
        .is_problem = !is_used_in_cycles(levels, first, overhead),
        .weight = 0.5, /* It costs no time, and may never grow. */
        .subject = levels->name,
        .range = {first->time, last->time},
        .place = place_take(sums, model),
        .evidence = {"allocs", .pid = levels->pid, .range = before},
    };
    if (!finding.place.line.function)
        finding.place = place_of_track(model, TRACK_ALLOCS, before, levels->pid);
    finding_say(&finding, "malloc keeps %s that %s has freed, %.0f%% of its private memory.",
                units_format(last->values[LEVEL_RETAINED], "bytes").text,
                model_text(model, levels->name),
                100 * last->values[LEVEL_RETAINED] / last->values[LEVEL_PRIVATE]);
    if (finding.place.line.function)
        finding_say(&finding, " Its peak came%s.", place_clause(model, "from", finding.place).text);
    if (!finding.is_problem)
        finding_say(&finding, " It is used again from time to time.");
    else if (arenas > 1)
        finding_say(&finding,
                    " %zu threads had a part in it, and each one's arena keeps its own peak. With "
                    "glibc, try MALLOC_ARENA_MAX or malloc_trim.",
                    arenas);
    else
        finding_say(&finding, " Blocks in use may pin it. With glibc, try malloc_trim.");
    finding_add_figure(&finding, "retained_bytes", last->values[LEVEL_RETAINED]);
    finding_add_figure(&finding, "heap_bytes", last->values[LEVEL_HEAP]);
    array_push(found, finding);
}

void rule_retained(const struct levels *levels, finding_list *found) {
    const struct level_point *last = &array_last(&levels->points), *first = last;
    if (!keeps_much(last, 0) || !keeps_much(levels_at(levels, last->time - LEAST_MS), 0))
        return;
    struct stack_sums sums = {0};
    double overhead = OVERHEAD_A_BLOCK * subtract_heap(levels, &sums);
    while (first > levels->points.items && keeps_much(first - 1, overhead))
        first--;
    if (keeps_much(last, overhead) && last->time - first->time >= LEAST_MS)
        report(levels, first, overhead, &sums, found);
    stack_sums_free(&sums);
}
