#include "core/incidents/problem_watch.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/findings/rules.h"

enum {
    LEAST_PAUSE_MS = 5000,
    LEAST_LONG_PAUSE_MS = 60 * 1000,
    /* A look is followed by a pause of this many times its cost: 0.035% and 0.005% of a core. */
    PAUSE_FOR_COST = 2850,
    LONG_PAUSE_FOR_COST = 20000,
    /* By this age history has merged four ticks into one slice, so a look costs a quarter. With a
     * stretch between looks, a problem is still told within 30 s. */
    LAG_MS = 16 * 1000,
    /* To stop lagging, a look must be so cheap that it fits even at this many times the cost. */
    UNMERGED_COST = 6,
    /* Caches and pools fill at the start, and look like leaks while they do. */
    LEAST_GROWTH_MS = 15 * 1000,
    /* A problem that is back within this time never ended. */
    QUIET_MS = INCIDENT_BEFORE_MS,
    MOST_KNOWN = 128,
    MOST_DOUBLINGS = 7,
};

void problem_watch_init(struct problem_watch *watch) {
    *watch = (struct problem_watch){.next_to = FINDINGS_STRETCH_MS,
                                    .next_long = FINDINGS_RECENT_MS + LEAST_LONG_PAUSE_MS};
}

void problem_watch_free(struct problem_watch *watch) {
    array_free(&watch->known);
}

enum look problem_watch_due(const struct problem_watch *watch, const struct model *model) {
    int64_t now = history_end(&model->history);
    return now >= watch->next_to + (watch->lags ? LAG_MS : 0) ? LOOK_RECENT
           : now >= watch->next_long                          ? LOOK_LONG
                                                              : LOOK_NONE;
}

static void add_problems(const struct findings_query *query, finding_list *problems) {
    struct findings findings = {0};
    findings_update(&findings, query);
    array_append(problems, findings.list.items, findings.problems);
    findings_free(&findings);
}

static void find_problems(struct problem_watch *watch, enum look look, const struct model *model,
                          finding_list *problems) {
    struct findings_query query = {model, RANGE_ALL, .skips_changes = true,
                                   .skips_stretches = true};
    if (look == LOOK_RECENT)
        query.range = findings_recent_range(model);
    add_problems(&query, problems);
    if (look != LOOK_RECENT)
        return;
    int64_t now = history_end(&model->history);
    int64_t to = watch->lags ? CLAMP(now - LAG_MS, watch->looked_to, watch->next_to) : now;
    query.range = (struct range){to - FINDINGS_STRETCH_MS, to};
    /* After a time of lagging, it catches up. */
    if (!watch->lags)
        query.range.from = CLAMP(watch->looked_to, to - 2 * LAG_MS, query.range.from);
    query.skips_stretches = false;
    query.skips_levels = true;
    add_problems(&query, problems);
    watch->looked_to = to;
}

static bool is_clear(const struct finding *problem, const finding_list *problems) {
    if (!finding_is_of_levels(problem))
        return !incident_is_symptom(problem, problems);
    return problem->is_open &&
           (problem->weight >= WEIGHT_STOPPED || range_length(problem->range) >= LEAST_GROWTH_MS);
}

static int compare_seen(const void *left, const void *right) {
    const struct known_problem *a = left, *b = right;
    return ORDER(b->seen_at, a->seen_at);
}

/* Returns whether the problem should get a file now. */
static bool note_problem(struct problem_watch *watch, const struct finding *problem, int64_t now) {
    bool is_known = false, is_told = false;
    array_each (known, &watch->known) {
        if (problem->range.from > known->seen_at + QUIET_MS ||
            !incident_same_trouble(&known->finding, problem))
            continue;
        is_known = true;
        known->seen_at = now;
        is_told |= !known->retry_at || now < known->retry_at;
        if (now >= known->retry_at)
            known->retry_at = 0;
    }
    if (is_known)
        return !is_told;
    if (watch->known.count == MOST_KNOWN) {
        array_sort(&watch->known, compare_seen);
        watch->known.count--;
    }
    array_push(&watch->known, (struct known_problem){*problem, now});
    return true;
}

static int compare_weights(const void *left, const void *right) {
    const struct finding *a = left, *b = right;
    return ORDER(b->weight, a->weight) ?: ORDER(finding_key(a), finding_key(b));
}

void problem_watch_look(struct problem_watch *watch, enum look look, const struct model *model,
                        incident_list *begun) {
    finding_list problems = {0};
    struct incident incident = {0};
    find_problems(watch, look, model, &problems);
    array_sort(&problems, compare_weights);
    array_each (problem, &problems)
        if (is_clear(problem, &problems) &&
            note_problem(watch, problem, history_end(&model->history)))
            incident_add_problem(&incident, problem);
    if (incident.problem_count)
        array_push(begun, incident);
    array_free(&problems);
}

void problem_watch_pace(struct problem_watch *watch, enum look look, const struct model *model,
                        int64_t cost_ns) {
    if (look == LOOK_LONG) {
        watch->next_long = history_end(&model->history) +
                           MAX(LEAST_LONG_PAUSE_MS, cost_ns * LONG_PAUSE_FOR_COST / MILLISECOND);
        return;
    }
    int64_t pause = cost_ns * PAUSE_FOR_COST / MILLISECOND;
    bool lagged = watch->lags;
    watch->lags = pause * (lagged ? UNMERGED_COST : 1) > FINDINGS_STRETCH_MS;
    /* The lag itself pays for the look that led to it. */
    pause = !watch->lags ? MAX(pause, LEAST_PAUSE_MS)
            : lagged     ? MAX(pause, FINDINGS_STRETCH_MS)
                         : FINDINGS_STRETCH_MS;
    watch->next_to = watch->looked_to + pause + (lagged && !watch->lags ? LAG_MS : 0);
}

void problem_watch_miss(struct problem_watch *watch, const struct finding *problem, int64_t now) {
    array_each (known, &watch->known)
        if (incident_same_trouble(&known->finding, problem)) {
            known->retry_at = now + ((int64_t)LEAST_PAUSE_MS << MIN(known->misses, MOST_DOUBLINGS));
            known->misses++;
        }
}
