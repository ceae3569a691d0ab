#include "core/incidents/thresholds.h"

#include "core/analysis/slow_turns.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <math.h>

enum {
    /* A rate over less than a second is mostly noise. Ticks come a little early or late. */
    STEP_MS = 900,
    /* A level that hovers round its limit is one incident. */
    REARM_MS = 60 * 1000,
};

const struct chart_line_name chart_line_names[] = {
    {"cpu", CHART_CPU, 0},
    {"cpu_wait", CHART_CPU_WAIT, 0},
    {"disk_wait", CHART_DISK_WAIT, 0},
    {"pauses", CHART_PAUSES, 0},
    {"throttled", CHART_CPU_QUOTA, 0},
    {"quota", CHART_CPU_QUOTA, 2},
    {"collector", CHART_COST, 0},
    {"rss", CHART_MEMORY, 0},
    {"rss.heap", CHART_MEMORY_USE, 1},
    {"rss.mapped", CHART_MEMORY_USE, 2},
    {"rss.kept", CHART_MEMORY_USE, 3},
    {"rss.anon", CHART_RESIDENT, 1},
    {"rss.file", CHART_RESIDENT, 2},
    {"rss.shared", CHART_RESIDENT, 3},
    {"heap", CHART_MEMORY, 1},
    {"allocated", CHART_ALLOCATION, 0},
    {"swap", CHART_SWAP, 0},
    {"huge", CHART_HUGE_PAGES, 0},
    {"huge.transparent", CHART_HUGE_PAGES, 1},
    {"huge.hugetlb", CHART_HUGE_PAGES, 2},
    {"cgroup.used", CHART_MEMORY_LIMIT, 0},
    {"cgroup.cache", CHART_MEMORY_LIMIT, 1},
    {"cgroup.limit", CHART_MEMORY_LIMIT, 2},
    {"turns.max", CHART_TURNS, 0},
    {"p99", CHART_TURNS, 1},
    {"p50", CHART_TURNS, 2},
    {"threads", CHART_THREADS, 0},
    {"threads.run", CHART_THREADS, 1},
    {"threads.ready", CHART_THREADS, 2},
    {"threads.disk", CHART_THREADS, 3},
    {"fds", CHART_DESCRIPTORS, 0},
    {"descriptors", CHART_DESCRIPTORS, 0},
    {"fds.limit", CHART_DESCRIPTORS, 1},
    {"samples", CHART_SAMPLES, 0},
    {"samples.cut", CHART_SAMPLES, 1},
    {"samples.lost", CHART_SAMPLES, 2},
    {0},
};

static const struct chart_line_name *find_line(const char *name) {
    for (const struct chart_line_name *line = chart_line_names; line->name; line++)
        if (strcmp(line->name, name) == 0)
            return line;
    return NULL;
}

bool thresholds_init(struct thresholds *thresholds, const char *list, bool has_probes,
                     struct error *error) {
    struct conditions_fault fault;
    *thresholds = (struct thresholds){0};
    if (list && !conditions_parse(list, &thresholds->conditions, &fault))
        return fail(error, "%s", fault.text);
    for (size_t i = 0; i < thresholds->conditions.count; i++) {
        const struct condition *condition = &thresholds->conditions.items[i];
        const struct chart_line_name *line = find_line(condition->name);
        thresholds->states[i].line = line;
        if (!has_probes && (!line || chart_builtin_line(line->chart, line->line)->needs_probes))
            return fail(error,
                        "the condition '%s' needs the probes, which a program that is watched "
                        "from outside lacks",
                        condition->text);
    }
    return true;
}

static double read_meter(const struct condition *condition, const struct model *model,
                         const struct readings *readings) {
    name_id name = names_find(&model->names, condition_meter(condition));
    bool is_counter = text_starts_with(condition->name, CONDITION_COUNTER);
    for (size_t id = SERIES_FIRST_CUSTOM; name && id < SERIES_MAX; id++)
        if (model->catalog.series[id].name == name &&
            model->catalog.series[id].is_flow == is_counter)
            return readings_rate(model, readings, (series_id)id);
    return NAN;
}

/* NAN where the chart has no point: before a gauge exists, or in a second with no turn. */
static double read_value(const struct condition *condition, const struct threshold *state,
                         const struct model *model, struct readings *readings) {
    if (!state->line)
        return read_meter(condition, model, readings);
    const struct chart_line *line = chart_builtin_line(state->line->chart, state->line->line);
    if (line->figure && !readings->turn_ns[TURN_MAX])
        slow_turns_chart(model, &(struct sample_filter){0}, readings, 1);
    return line->figure && !readings->turn_ns[TURN_MAX] ? NAN
                                                        : chart_line_value(model, line, readings);
}

static bool holds(const struct condition *condition, double value) {
    if (value == condition->limit)
        return condition->takes_equal;
    return condition->is_below == (value < condition->limit);
}

static struct incident describe(const struct condition *condition, const struct threshold *state,
                                double value, int64_t now) {
    struct incident incident = {.at = now, .since = now - state->held_ms};
    struct amount amount = units_format(value, condition->unit == UNIT_BYTES  ? "bytes"
                                               : condition->unit == UNIT_TIME ? "nanoseconds"
                                                                              : "count");
    if (condition->unit == UNIT_SHARE)
        snprintf(amount.text, sizeof amount.text, "%.1f%%", value / 1e7);
    /* A meter's name is the user's own text, so it stays out of the file's. */
    snprintf(incident.kind, sizeof incident.kind, "when-%.*s", (int)strcspn(condition->name, ":"),
             condition->name);
    error_set(&incident.reason, "The condition %s was met: %s was %s.", condition->text,
              condition->name, amount.text);
    return incident;
}

void thresholds_check(struct thresholds *thresholds, const struct model *model,
                      incident_list *begun) {
    struct range step = {thresholds->checked_to, history_end(&model->history)};
    if (!thresholds->conditions.count || range_length(step) < STEP_MS)
        return;
    thresholds->checked_to = step.to;
    struct readings readings;
    readings_of_range(model, (struct range){step.from, RANGE_END}, 0, &readings);
    for (size_t i = 0; i < thresholds->conditions.count; i++) {
        const struct condition *condition = &thresholds->conditions.items[i];
        struct threshold *state = &thresholds->states[i];
        double value = read_value(condition, state, model, &readings);
        bool is_true = !isnan(value) && holds(condition, value);
        /* A second with no point neither breaks a run nor starts one. */
        if (is_true || (isnan(value) && state->held_ms))
            state->held_ms += range_length(step);
        else
            state->held_ms = 0;
        if (!state->held_ms && step.to - state->met_at > REARM_MS)
            state->met_at = 0;
        if (!is_true || (!state->met_at && state->held_ms < condition->hold_ms))
            continue;
        if (!state->met_at)
            array_push(begun, describe(condition, state, value, step.to));
        state->met_at = step.to;
    }
}
