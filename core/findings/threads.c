/* Threads that pile up, alive or ended and never joined, or have reached their limit. */
#include "core/findings/rules.h"

#include "core/analysis/threads.h"
#include "core/base/numbers.h"
#include "core/base/units.h"
#include "core/findings/parts.h"

/* A pool adds a few threads as its load rises. */
static const double LEAST_GROWTH = 10;
/* Above a leak, since their stacks and buffers are one. */
static const double WEIGHT = WEIGHT_PILING_UP + 0.5;

static struct phrase name_limit(const struct level_point *point, bool have_ended) {
    static const char *const causes[THREAD_LIMIT_COUNT] = {
        [THREAD_LIMIT_USER] = "ulimit -u",
        [THREAD_LIMIT_CGROUP] = "the cgroup's pids.max",
        [THREAD_LIMIT_THREADS_MAX] = "kernel.threads-max",
        [THREAD_LIMIT_PID_MAX] = "kernel.pid_max",
        [THREAD_LIMIT_MAPPINGS] = "vm.max_map_count",
        [THREAD_LIMIT_ADDRESS_SPACE] = "ulimit -v",
    };
    double cause = point->values[LEVEL_THREAD_LIMIT_CAUSE];
    double threads = point->values[LEVEL_THREAD_LIMIT], stacks = point->values[LEVEL_STACK_LIMIT];
    if (have_ended && stacks != threads)
        return phrase_of("%.0f (vm.max_map_count or ulimit -v)", stacks);
    if (cause <= THREAD_LIMIT_UNKNOWN || cause >= THREAD_LIMIT_COUNT)
        return phrase_of("%.0f", threads);
    return phrase_of("%.0f (%s)", threads, causes[(size_t)cause]);
}

static void tell_time_to_limit(const struct levels *levels, const struct trend *trend,
                               bool have_ended, struct finding *finding) {
    const struct level_point *last = &array_last(&levels->points);
    double limit = last->values[have_ended ? LEVEL_STACK_LIMIT : LEVEL_THREAD_LIMIT];
    double seconds = (limit - trend->last) / trend->per_second;
    if (seconds <= 0)
        return;
    /* Other processes and mappings draw on the same limits. */
    finding_say(finding, " The limit of %s is at most %s away.", name_limit(last, have_ended).text,
                units_duration(rounded(seconds * 1000)).text);
    finding_add_figure(finding, "limit", limit);
    finding_add_figure(finding, "seconds_to_limit", seconds);
}

enum suspects { NEW_AND_ALIVE, ALL_ALIVE, ENDED };

/* A `creator` that is known already narrows the suspects. */
static void tell_source(const struct levels *levels, struct range range, enum suspects suspects,
                        struct place creator, struct finding *finding) {
    const struct model *model = levels->model;
    struct stack_sums creators = {0}, stacks = {0};
    thread_rows rows = {0};
    threads_in_range(model, range, &(struct sample_filter){.pid = levels->pid}, &rows);
    array_each (row, &rows)
        if ((row->born || suspects == ALL_ALIVE) &&
            (row->state == STATE_ENDED) == (suspects == ENDED) &&
            (!creator.line.function || row->created_by == creator.stack)) {
            stack_sums_add(&creators, row->created_by, row->folded > 1 ? (double)row->folded : 1);
            stack_sums_add(&stacks, row->stack, 1);
        }
    array_free(&rows);
    /* The briefest threads never get a row. */
    if (suspects == ENDED)
        stack_sums_add_track(&creators, model, TRACK_THREADCREATE, range, levels->pid, 0);
    struct place usual = place_take(&creators, model), stay = place_take(&stacks, model);
    creator = creator.line.function ? creator : usual;
    finding->place = creator.line.function ? creator : stay;
    finding->evidence = (struct evidence){creator.line.function ? "threadcreate" : "threads",
                                          .pid = levels->pid, .range = range};
    if (creator.line.function)
        finding_say(finding, " They are made%s.", place_clause(model, "in", creator).text);
    if (stay.line.function && suspects != ENDED)
        finding_say(finding, " They stay%s.", place_clause(model, "in", stay).text);
}

static void report_growth(const struct levels *levels, const struct part *part, bool have_ended,
                          finding_list *found) {
    const struct trend *trend = &part->trend;
    struct finding finding = {FINDING_THREADS, .is_problem = true, .weight = WEIGHT,
                              .subject = levels->name, .range = trend->range};
    finding_say(&finding,
                have_ended
                    ? "Threads of %s end and are never joined, %s, and %.0f have left their stacks."
                    : "Threads of %s pile up, %s, and there are now %.0f.",
                model_text(levels->model, levels->name), trend_tell_pace(trend).text, trend->last);
    tell_time_to_limit(levels, trend, have_ended, &finding);
    tell_source(levels, trend->range, have_ended ? ENDED : NEW_AND_ALIVE, part->place, &finding);
    finding_add_figure(&finding, "threads", trend->last);
    finding_add_figure(&finding, "per_second", trend->per_second);
    array_push(found, finding);
}

static bool report_limit(const struct levels *levels, bool have_ended, finding_list *found) {
    const struct level_point *last = &array_last(&levels->points);
    enum level level = have_ended ? LEVEL_ENDED_STACKS : LEVEL_THREADS;
    enum level limit = have_ended ? LEVEL_STACK_LIMIT : LEVEL_THREAD_LIMIT;
    struct range full = levels_time_at_limit(levels, level, limit);
    if (full.to != last->time)
        return false;
    struct finding finding = {FINDING_THREADS, .is_problem = true, .weight = WEIGHT_STOPPED,
                              .subject = levels->name, .range = full};
    finding_say(&finding, "%s has %.0f %s and its limit is %s, so pthread_create may fail.",
                model_text(levels->model, levels->name), last->values[level],
                have_ended ? "stacks of threads that were never joined" : "threads",
                name_limit(last, have_ended).text);
    tell_source(levels, (struct range){levels->points.items->time, last->time},
                have_ended ? ENDED : ALL_ALIVE, (struct place){0}, &finding);
    finding_add_figure(&finding, "threads", last->values[level]);
    finding_add_figure(&finding, "limit", last->values[limit]);
    array_push(found, finding);
    return true;
}

void rule_threads(const struct levels *levels, finding_list *found) {
    struct part part = {0};
    if (report_limit(levels, false, found) || report_limit(levels, true, found))
        return;
    bool all_grow = levels_find_trend(levels, LEVEL_THREADS, LEAST_GROWTH, &part.trend);
    bool have_ended =
        !all_grow && levels_find_trend(levels, LEVEL_ENDED_STACKS, LEAST_GROWTH, &part.trend);
    if (all_grow || have_ended || parts_find_rising(levels, LEVEL_THREADS, LEAST_GROWTH, &part))
        report_growth(levels, &part, have_ended, found);
}
