/* Memory that keeps growing, and from where. */
#include "core/findings/rules.h"

#include "core/analysis/coverage.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/findings/parts.h"

/* The heap's figures are estimates, and buffers come and go by about a mebibyte. */
static const double NOTABLE_GROWTH = 1 << 20, PROBLEM_GROWTH = 3 << 20;
/* Growth that is slow, and small beside the whole, may be the data that it is there to keep. */
static const double PROBLEM_SHARE = 0.05, PROBLEM_RATE = 512 << 10;
/* But not if it has gone on for a minute, at a pace that doubles the whole in a day. */
enum { LASTING_MS = 60 * 1000, DAY_SECONDS = 24 * 60 * 60 };
/* A buffer that is touched from end to end within this time is filling. */
enum { FILLING_SECONDS = 120 };
/* Pages are counted exactly, so less of them will do where they have doubled, and in no haste. */
static const double DOUBLING_GROWTH = 3 << 19;
enum { DOUBLING_MS = 7000 };
/* One figure bears another out with this share of its growth, since an estimate of a few samples
 * is that rough. */
static const double CONFIRMING_SHARE = 1.0 / 3;
/* The estimate of a full cache wanders as its blocks are replaced. A rise that the pages do not
 * bear out must be this many times such noise. */
static const double UNCONFIRMED_TIMES_NOISE = 8;

/* Of the heap's pace. The estimate of a leak is seldom so far above the truth. */
static const double FILLING_PACE = 0.6;

static const struct source {
    enum level level;
    track_id track, profile_track;
    const char *subject;
} heap = {LEVEL_HEAP, TRACK_HEAP, TRACK_ALLOCS, "The heap"},
  mapped = {LEVEL_MAPPED, TRACK_MMAP, TRACK_MMAP, "The mapped memory"},
  pages = {LEVEL_PRIVATE, TRACK_FAULTS_HELD, TRACK_FAULTS, "The private memory"};

struct leak {
    const struct source *source; /* NULL for none. */
    struct trend trend;
    struct place place;
    bool is_problem;
};

static bool is_large(const struct trend *trend) {
    return trend->growth >= PROBLEM_GROWTH &&
           (trend->growth >= PROBLEM_SHARE * trend->last || trend->per_second >= PROBLEM_RATE ||
            (range_length(trend->range) >= LASTING_MS &&
             trend->per_second * DAY_SECONDS >= trend->last));
}

static bool has_doubled(const struct trend *trend) {
    return trend->growth >= MAX(DOUBLING_GROWTH, trend->last / 2) &&
           range_length(trend->range) >= DOUBLING_MS;
}

static bool bears_out(const struct levels *levels, enum level level, const struct trend *trend) {
    return levels_change(levels, level, trend->troughs) >=
           CONFIRMING_SHARE * trend->per_second * (double)range_length(trend->troughs) / 1000;
}

/* The heap's samples may lie on a line by chance, where the pages show a cache that fills: they
 * kept up with it at first, and have since fallen behind. */
static bool pages_level_off(const struct levels *levels, const struct trend *trend) {
    int64_t third = range_length(trend->range) / 3, from = trend->range.from, to = trend->range.to;
    double early = levels_change(levels, LEVEL_PRIVATE, (struct range){from, from + third});
    double late = levels_change(levels, LEVEL_PRIVATE, (struct range){to - third, to});
    return early >= trend->growth / 3 && late >= 0 && late < early / 2 &&
           late < FILLING_PACE * trend->growth / 3;
}

static bool is_believable(const struct levels *levels, const struct source *source,
                          const struct trend *trend) {
    if (source == &heap)
        return !pages_level_off(levels, trend) &&
               (trend->growth >= UNCONFIRMED_TIMES_NOISE * trend->noise ||
                bears_out(levels, LEVEL_PRIVATE, trend));
    /* Stacks, and what malloc keeps, have rules of their own. */
    return source != &pages ||
           levels_change(levels, LEVEL_STACKS, trend->range) +
                   levels_change(levels, LEVEL_RETAINED, trend->range) <=
               0.75 * trend->growth ||
           bears_out(levels, LEVEL_HEAP, trend);
}

static struct leak leak_of_whole(const struct levels *levels, const struct source *source,
                                 struct trend trend) {
    return (struct leak){source, trend,
                         place_of_track(levels->model, source->track, trend.troughs, levels->pid),
                         is_large(&trend)};
}

static struct leak find_in(const struct levels *levels, const struct source *source) {
    struct trend whole = {0};
    struct part part;
    bool rises = levels_find_trend(levels, source->level, NOTABLE_GROWTH, &whole) &&
                 is_believable(levels, source, &whole);
    bool has_part = parts_find_rising(levels, source->level, NOTABLE_GROWTH, &part) &&
                    part.place.line.function && is_believable(levels, source, &part.trend);
    if (has_part && (!rises || (!is_large(&whole) && is_large(&part.trend))))
        return (struct leak){source, part.trend, part.place, is_large(&part.trend)};
    if (!rises)
        return (struct leak){0};
    struct leak leak = leak_of_whole(levels, source, whole);
    /* What has grown most may have stopped since. */
    if (has_part && part.place.line.function != leak.place.line.function &&
        part.trend.per_second >= CONFIRMING_SHARE * whole.per_second) {
        leak.place = part.place;
        leak.place.share = MIN(part.trend.per_second / whole.per_second, 1);
    }
    return leak;
}

/* The first touch of what was allocated earlier, as by a ring on its first time round. An allocator
 * of the program's own takes far more than it will soon use. */
static bool will_soon_be_full(const struct levels *levels, const struct trend *trend) {
    const double *last = levels_last(levels);
    double allocated = last[LEVEL_HEAP] + last[LEVEL_MAPPED];
    return allocated >= last[LEVEL_PRIVATE] / 2 &&
           allocated - last[LEVEL_PRIVATE] <=
               MAX(trend->per_second * FILLING_SECONDS, trend->growth);
}

/* Pages are counted exactly, so they show a rise that is too slow for the heap's samples to be
 * even, or that a buffer makes by doubling. The probes still know best whose it is. */
static struct leak find_in_pages(const struct levels *levels) {
    struct leak leak = find_in(levels, &pages);
    const double *last = levels_last(levels);
    if (!leak.source)
        return leak;
    leak.is_problem |= has_doubled(&leak.trend);
    if (coverage_of_probe(levels->model, levels->pid, "heap").cause)
        return leak;
    bool is_problem = leak.is_problem;
    if (bears_out(levels, LEVEL_HEAP, &leak.trend))
        leak = leak_of_whole(levels, &heap, leak.trend);
    else if (bears_out(levels, LEVEL_MAPPED, &leak.trend))
        leak = leak_of_whole(levels, &mapped, leak.trend);
    else if (will_soon_be_full(levels, &leak.trend))
        is_problem = false;
    leak.is_problem = is_problem;
    leak.trend.last = last[leak.source->level];
    return leak;
}

static void tell_limit(const struct levels *levels, const struct trend *trend,
                       struct finding *finding) {
    struct readings readings;
    struct span span = history_span(&levels->model->history, trend->range);
    readings_of_span(levels->model, (struct span){span.last - (span.last > 0), span.last}, 0,
                     &readings);
    double limit = (double)readings.values[SERIES_CGROUP_MEMORY_LIMIT];
    double used = (double)readings.values[SERIES_CGROUP_MEMORY_USED] -
                  (double)readings.values[SERIES_CGROUP_MEMORY_CACHE];
    double seconds = (limit - used) / trend->per_second;
    /* Memory that is never touched brings the limit no nearer. */
    if (limit <= 0 || seconds <= 0 || !bears_out(levels, LEVEL_PRIVATE, trend))
        return;
    finding_say(finding, " The cgroup's limit of %s is %s away.", units_format(limit, "bytes").text,
                units_duration(rounded(seconds * 1000)).text);
    finding_add_figure(finding, "seconds_to_limit", seconds);
}

static bool is_in_python(const struct model *model, struct place place) {
    return text_ends_with(model_text(model, place.line.file), ".py");
}

static void report(const struct levels *levels, const struct leak *leak, finding_list *found) {
    const struct model *model = levels->model;
    const struct profile *profile =
        catalog_find_track(&model->catalog, leak->source->profile_track);
    const struct trend *trend = &leak->trend;
    struct finding finding = {
        FINDING_LEAK,
        leak->is_problem,
        .weight = WEIGHT_PILING_UP - 1 / (1 + trend->per_second / PROBLEM_RATE),
        .subject = levels->name,
        .range = trend->range,
        .place = leak->place,
        .evidence = {profile ? model_text(model, profile->name) : "cpu",
                     profile ? "inuse_space" : NULL, .pid = levels->pid, .range = trend->range},
    };
    finding_say(&finding, "%s of %s grows by %s/s", leak->source->subject,
                model_text(model, levels->name), units_format(trend->per_second, "bytes").text);
    if (finding.place.line.function)
        finding_say(
            &finding, ", %.0f%% of it%s", 100 * finding.place.share,
            place_clause(model, leak->source == &pages ? "first touched in" : "from", finding.place)
                .text);
    finding_say(&finding, ". It is at %s.", units_format(trend->last, "bytes").text);
    tell_limit(levels, trend, &finding);
    if (leak->source != &heap && is_in_python(model, finding.place))
        finding_say(&finding, " That only needed the next arena, so another function may be the "
                              "one that leaks: PYTHONMALLOC=malloc tells.");
    else if (finding.place.line.function && leak->source == &pages)
        finding_say(&finding, " In a shared heap, that may stand for another function's leak.");
    if (!finding.place.line.function)
        finding_say(&finding,
                    " Only the heap probe, or perf events for page faults, could say from where.");
    finding_add_figure(&finding, "bytes_per_second", trend->per_second);
    finding_add_figure(&finding, "growth_bytes", trend->growth);
    finding_add_figure(&finding, "bytes", trend->last);
    finding_add_figure(&finding, "function_share", finding.place.share);
    array_push(found, finding);
}

static void keep_worse(struct leak *worst, struct leak other) {
    if (!worst->source || other.is_problem)
        *worst = other;
}

void rule_leak(const struct levels *levels, finding_list *found) {
    struct leak leak = find_in(levels, &heap);
    if (!leak.is_problem)
        keep_worse(&leak, find_in(levels, &mapped));
    if (!leak.is_problem)
        keep_worse(&leak, find_in_pages(levels));
    if (leak.source)
        report(levels, &leak, found);
}
