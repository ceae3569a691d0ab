/* Memory that keeps growing, and from where. */
#include "core/findings/rules.h"

#include "core/analysis/coverage.h"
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

static void report(const struct levels *levels, const struct source *source, struct trend trend,
                   finding_list *found) {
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
        .place = place_of_track(model, source->track, trend.range, levels->pid),
        .evidence = {profile ? model_text(model, profile->name) : "cpu",
                     profile ? "inuse_space" : NULL, .pid = levels->pid, .range = trend.range},
    };
    finding_say(&finding, "%s of %s grows by %s/s", source->subject,
                model_text(model, levels->name), units_format(trend.per_second, "bytes").text);
    if (finding.place.line.function)
        finding_say(&finding, ", %.0f%% of it%s", 100 * finding.place.share,
                    place_clause(model, "from", finding.place).text);
    finding_say(&finding, ". It is at %s.", units_format(trend.last, "bytes").text);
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

void rule_leak(const struct levels *levels, finding_list *found) {
    for (const struct source *source = sources; source < sources + COUNT_OF(sources); source++) {
        struct trend trend;
        if (trend_find(levels, source->level, NOTABLE_GROWTH, &trend) &&
            !(source->level == LEVEL_PRIVATE && is_told_elsewhere(levels, trend))) {
            report(levels, source, trend, found);
            if (array_last(found).is_problem)
                return;
        }
    }
}
