/* Memory that keeps growing, and from where. */
#include "core/findings/rules.h"

#include "core/analysis/coverage.h"
#include "core/base/numbers.h"
#include "core/base/units.h"

/* The heap's figures are estimates, and buffers come and go by about a mebibyte. */
static const double NOTABLE_GROWTH = 1 << 20, PROBLEM_GROWTH = 3 << 20;
/* Growth that is slow, and small beside the whole, may be the data that it is there to keep. */
static const double PROBLEM_SHARE = 0.05, PROBLEM_RATE = 512 << 10;

static const struct source {
    enum level level;
    track_id track, profile_track;
    const char *subject;
} sources[] = {
    {LEVEL_HEAP, TRACK_HEAP, TRACK_ALLOCS, "The heap"},
    {LEVEL_MAPPED, TRACK_MMAP, TRACK_MMAP, "The mapped memory"},
    {LEVEL_PRIVATE, TRACK_FAULTS_HELD, TRACK_FAULTS, "The private memory"},
};

/* Pages of what was allocated earlier, such as a ring that goes round for the first time. */
static bool only_touches_its_own(const struct levels *levels) {
    const double *last = array_last(&levels->points).values;
    return !coverage_of_probe(levels->model, levels->pid, "heap").cause &&
           last[LEVEL_HEAP] + last[LEVEL_MAPPED] >= last[LEVEL_PRIVATE] / 2;
}

/* `stack` is empty where the trend is of the whole. */
static void report(const struct levels *levels, const struct source *source, struct trend trend,
                   stack_id stack, finding_list *found) {
    const struct model *model = levels->model;
    const struct profile *profile = catalog_find_track(&model->catalog, source->profile_track);
    struct finding finding = {
        FINDING_LEAK,
        trend.growth >= PROBLEM_GROWTH &&
            (trend.growth >= PROBLEM_SHARE * trend.last || trend.per_second >= PROBLEM_RATE) &&
            !(source->level == LEVEL_PRIVATE && only_touches_its_own(levels)),
        .weight = WEIGHT_PILING_UP - 1 / (1 + trend.per_second / PROBLEM_RATE),
        .subject = levels->name,
        .range = trend.range,
        .place = stack ? place_of_stack(model, stack)
                       : place_of_track(model, source->track, trend.range, levels->pid),
        .evidence = {profile ? model_text(model, profile->name) : "cpu",
                     profile ? "inuse_space" : NULL, .pid = levels->pid, .range = trend.range},
    };
    finding_say(&finding, "%s of %s grows by %s/s", source->subject,
                model_text(model, levels->name), units_format(trend.per_second, "bytes").text);
    if (finding.place.line.function)
        finding_say(&finding, ", %.0f%% of it%s", 100 * finding.place.share,
                    place_clause(model,
                                 source->level == LEVEL_PRIVATE ? "first touched in" : "from",
                                 finding.place)
                        .text);
    finding_say(&finding, ". It is at %s.", units_format(trend.last, "bytes").text);
    if (finding.place.line.function && source->level == LEVEL_PRIVATE)
        finding_say(&finding, " In a shared heap, that may stand for another function's leak.");
    if (!finding.place.line.function)
        finding_say(&finding,
                    " Only the heap probe, or perf events for page faults, could say from where.");
    finding_add_figure(&finding, "bytes_per_second", trend.per_second);
    finding_add_figure(&finding, "growth_bytes", trend.growth);
    finding_add_figure(&finding, "bytes", trend.last);
    finding_add_figure(&finding, "function_share", finding.place.share);
    array_push(found, finding);
}

/* Stacks, and what malloc keeps, have rules of their own. */
static bool is_told_elsewhere(const struct levels *levels, struct trend trend) {
    return levels_change(levels, LEVEL_STACKS, trend.range) +
               levels_change(levels, LEVEL_RETAINED, trend.range) >
           0.75 * trend.growth;
}

/* The same points, with one stack's share of the heap as their heap, counted from the first. */
static struct levels levels_of_stack(const struct levels *all, struct range range, stack_id stack) {
    const struct history *history = &all->model->history;
    struct levels own = {all->model, all->pid, all->name};
    struct span span = history_span(history, range);
    struct level_point point = {0};
    for (size_t i = span.first; i < span.last; i++) {
        const struct slice *slice = history->slices.items[i];
        for (struct track_reader reader = slice_track(slice, TRACK_HEAP); slice_next_task(&reader);)
            while (slice_next_sample(&reader))
                if (reader.sample.stack == stack && reader.sample.task.pid == all->pid)
                    point.values[LEVEL_HEAP] += (double)reader.sample.value;
        point.time = slice->to;
        array_push(&own.points, point);
    }
    return own;
}

/* Large buffers that come and go hide a leak in the total, but not at its own stack. */
static bool find_hidden_trend(const struct levels *levels, struct trend *trend, stack_id *stack) {
    enum { MOST_STACKS = 3, RECENT_MS = 10 * 60 * 1000 };
    const struct level_point *last = &array_last(&levels->points);
    struct range range = {MAX(levels->points.items[0].time, last->time - RECENT_MS), last->time};
    if (levels_change(levels, LEVEL_HEAP, range) < PROBLEM_GROWTH)
        return false;
    struct stack_sums sums = {0};
    bool is_found = false;
    stack_sums_add_track(&sums, levels->model, TRACK_HEAP, range, levels->pid, 0);
    stack_sums_rank(&sums);
    for (size_t i = 0; i < MIN(sums.all.count, MOST_STACKS) && !is_found; i++) {
        struct levels own = levels_of_stack(levels, range, *stack = sums.all.items[i].stack);
        /* Else it only takes the place of what another stack allocated. */
        is_found = own.points.count && trend_find(&own, LEVEL_HEAP, NOTABLE_GROWTH, trend) &&
                   levels_change(levels, LEVEL_HEAP, trend->range) >= trend->growth / 2;
        array_free(&own.points);
    }
    stack_sums_free(&sums);
    trend->last = last->values[LEVEL_HEAP];
    return is_found;
}

void rule_leak(const struct levels *levels, finding_list *found) {
    for (const struct source *source = sources; source < sources + COUNT_OF(sources); source++) {
        struct trend trend = {0}, own = {0};
        stack_id stack = STACK_EMPTY;
        bool rises = trend_find(levels, source->level, NOTABLE_GROWTH, &trend);
        if (source->level == LEVEL_HEAP && trend.growth < PROBLEM_GROWTH &&
            find_hidden_trend(levels, &own, &stack))
            report(levels, source, own, stack, found);
        else if (rises && !(source->level == LEVEL_PRIVATE && is_told_elsewhere(levels, trend)))
            report(levels, source, trend, STACK_EMPTY, found);
        else
            continue;
        if (array_last(found).is_problem)
            return;
    }
}
