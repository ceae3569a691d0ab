/* Descriptors that pile up, or have reached their limit. */
#include "core/findings/rules.h"

#include "core/analysis/descriptors.h"
#include "core/base/numbers.h"
#include "core/base/units.h"

/* Connections come and go by a few, and by more where there are many. */
static const double LEAST_GROWTH = 12, LEAST_SHARE = 0.02;
/* A process that closes one now and then stays just under its limit. */
static const double FULL_SHARE = 0.97;

static bool is_full(const struct level_point *point) {
    return point->values[LEVEL_FD_LIMIT] > 0 &&
           point->values[LEVEL_FDS] >= FULL_SHARE * point->values[LEVEL_FD_LIMIT];
}

/* Tells what most of them are; or, with a `growth`, most of the new ones. */
static void tell_source(const struct levels *levels, bool by_growth, struct finding *finding) {
    const struct model *model = levels->model;
    struct descriptor_summary summary = {0};
    descriptors_summarize(&summary, model, finding->range,
                          &(struct sample_filter){.pid = levels->pid},
                          by_growth ? DESCRIPTORS_BY_GROWTH : DESCRIPTORS_BY_OPEN);
    /* Each leaked file may have a path of its own, so the place is chosen among all targets. */
    struct stack_sums sums = {0};
    array_each (group, &summary.groups)
        array_each (stack, &group->stacks)
            stack_sums_add(&sums, stack->stack,
                           (double)(by_growth ? stack->figures.growth : stack->figures.open));
    finding->place = place_take(&sums, model);
    if (summary.groups.count) {
        const struct descriptor_group *top = summary.groups.items;
        bool is_most = by_growth ? top->figures.growth > summary.total.growth / 2
                                 : top->figures.open > summary.total.open / 2;
        finding->target = top->target;
        finding_say(finding, " %s %.80s%s%s%s%s.", is_most ? "Most are" : "They are such as",
                    model_text(model, top->target), top->socket_state ? " in " : "",
                    model_text(model, top->socket_state),
                    finding->place.line.function ? ", opened" : "",
                    place_clause(model, "in", finding->place).text);
    }
    descriptors_free(&summary);
}

void rule_descriptors(const struct levels *levels, finding_list *found) {
    const struct model *model = levels->model;
    const struct profile *profile = descriptors_profile(model);
    const struct level_point *last = &array_last(&levels->points), *first = last;
    double open = last->values[LEVEL_FDS], limit = last->values[LEVEL_FD_LIMIT];
    struct trend trend = {0};
    if (!profile || (!is_full(last) &&
                     !trend_find(levels, LEVEL_FDS, MAX(LEAST_GROWTH, LEAST_SHARE * open), &trend)))
        return;
    while (first > levels->points.items && is_full(first - 1))
        first--;
    struct finding finding = {
        FINDING_DESCRIPTORS,
        .is_problem = true,
        /* Each one that leaks takes some memory along, so this is told before a leak. */
        .weight = is_full(last) ? WEIGHT_STOPPED : WEIGHT_PILING_UP + 0.25,
        .subject = levels->name,
        .range = is_full(last)
                     ? (struct range){first == last ? first[-1].time : first->time, last->time}
                     : trend.range,
    };
    finding.evidence = (struct evidence){model_text(model, profile->name), .pid = levels->pid,
                                         .range = finding.range};
    const char *name = model_text(model, levels->name);
    if (is_full(last)) {
        finding_say(&finding,
                    "%s has %.0f descriptors open and its limit is %.0f, so accept and open fail.",
                    name, open, limit);
    } else {
        finding_say(&finding, "Descriptors of %s pile up, %.1f a second, and there are now %.0f.",
                    name, trend.per_second, open);
        finding_add_figure(&finding, "per_second", trend.per_second);
    }
    if (!is_full(last) && limit > open) {
        double seconds = (limit - open) / trend.per_second;
        finding_say(&finding, " The limit of %.0f is %s away.", limit,
                    units_duration(rounded(seconds * 1000)).text);
        finding_add_figure(&finding, "seconds_to_limit", seconds);
    }
    tell_source(levels, !is_full(last), &finding);
    finding_add_figure(&finding, "open", open);
    finding_add_figure(&finding, "limit", limit);
    array_push(found, finding);
}
