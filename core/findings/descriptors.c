/* Descriptors that pile up, or have reached their limit. */
#include "core/findings/rules.h"

#include "core/analysis/descriptors.h"
#include "core/analysis/resolver.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/findings/parts.h"

/* Connections come and go by a few, and by more where there are many. */
static const double LEAST_GROWTH = 12, LEAST_SHARE = 0.02;
/* An accept that succeeds takes microseconds. This share of the time in it is a loop that fails. */
static const double SPINNING_SHARE = 0.005;
enum { SPIN_MS = 10 * 1000 };

static void tell_group(const struct model *model, const char *opening, name_id socket_state,
                       struct finding *finding) {
    finding_say(finding, " %s %.80s%s%s%s%s.", opening, model_text(model, finding->target),
                socket_state ? " in " : "", model_text(model, socket_state),
                finding->place.line.function ? ", opened" : "",
                place_clause(model, "in", finding->place).text);
}

/* Tells what most of them are at the end of the range; or most of those that are new in it. */
static void tell_source(const struct levels *levels, struct range range, bool by_growth,
                        struct finding *finding) {
    const struct model *model = levels->model;
    struct descriptor_summary summary = {0};
    descriptors_summarize(&summary, model, range, &(struct sample_filter){.pid = levels->pid},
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
        tell_group(model, is_most ? "Most are" : "They are such as", top->socket_state, finding);
    }
    descriptors_free(&summary);
}

static void tell_part(const struct model *model, const struct part *part, struct finding *finding) {
    finding->place = part->place;
    finding->target = tags_value(&model->tags, part->tags, names_find(&model->names, TAG_ON));
    tell_group(model, "They are such as",
               tags_value(&model->tags, part->tags, names_find(&model->names, TAG_SOCKET)),
               finding);
}

static bool calls_accept(const struct model *model, stack_id stack) {
    stack_lines lines = {0};
    bool is_found = false;
    resolver_list_lines(model, stack, STACK_WHOLE, &lines);
    array_each (line, &lines) {
        const char *name = model_text(model, (*line)->function);
        name += text_starts_with(name, "__libc_") ? strlen("__libc_") : 0;
        is_found |= !strcmp(name, "accept") || !strcmp(name, "accept4");
    }
    array_free(&lines);
    return is_found;
}

/* A listener stays readable while accept fails, so an event loop goes round without a pause. */
static void tell_spin(const struct levels *levels, struct finding *finding) {
    struct range range = {MAX(finding->range.from, finding->range.to - SPIN_MS), finding->range.to};
    struct stack_sums sums = {0};
    stack_sums_add_track(&sums, levels->model, TRACK_CPU, range, levels->pid, 0);
    stack_sums_rank(&sums);
    array_keep(sum, &sums.all, calls_accept(levels->model, sum->stack));
    double time = stack_sums_rank(&sums);
    struct place place = place_take(&sums, levels->model);
    if (time < SPINNING_SHARE * (double)range_length(range) * MILLISECOND)
        return;
    finding_say(finding, " It spins on accept%s.",
                place.line.function == finding->place.line.function
                    ? ""
                    : place_clause(levels->model, "in", place).text);
    if (!finding->place.line.function)
        finding->place = place;
}

static struct finding finding_over(const struct levels *levels, struct range range, double weight) {
    const struct model *model = levels->model;
    return (struct finding){
        FINDING_DESCRIPTORS,
        .is_problem = true,
        .weight = weight,
        .subject = levels->name,
        .range = range,
        .evidence = {model_text(model, descriptors_profile(model)->name), .pid = levels->pid,
                     .range = range},
    };
}

static void report_limit(const struct levels *levels, struct range range, finding_list *found) {
    const struct level_point *fullest = levels_at(levels, range.to);
    for (const struct level_point *point = fullest;
         point > levels->points.items && point->time > range.from; point--)
        fullest = point->values[LEVEL_FDS] > fullest->values[LEVEL_FDS] ? point : fullest;
    double open = fullest->values[LEVEL_FDS], limit = fullest->values[LEVEL_FD_LIMIT];
    struct finding finding = finding_over(levels, range, WEIGHT_STOPPED);
    finding.evidence.range.to = fullest->time;
    finding_say(&finding,
                "%s %s %.0f descriptors open and its limit is %.0f, so accept and open %s.",
                model_text(levels->model, levels->name),
                range.to < array_last(&levels->points).time ? "had" : "has", open, limit,
                open < limit ? "may fail" : "fail");
    tell_source(levels, finding.evidence.range, false, &finding);
    tell_spin(levels, &finding);
    finding_add_figure(&finding, "open", open);
    finding_add_figure(&finding, "limit", limit);
    array_push(found, finding);
}

static bool report_growth(const struct levels *levels, finding_list *found) {
    double open = levels_last(levels)[LEVEL_FDS], limit = levels_last(levels)[LEVEL_FD_LIMIT];
    struct part part;
    bool is_whole =
        levels_find_trend(levels, LEVEL_FDS, MAX(LEAST_GROWTH, LEAST_SHARE * open), &part.trend);
    if (!is_whole && !parts_find_rising(levels, LEVEL_FDS, LEAST_GROWTH, &part))
        return false;
    /* Each one that leaks takes some memory along, so this is told before a leak. */
    struct finding finding = finding_over(levels, part.trend.range, WEIGHT_PILING_UP + 0.25);
    finding_say(&finding, "Descriptors of %s pile up, %s, and there are now %.0f.",
                model_text(levels->model, levels->name), trend_tell_pace(&part.trend).text, open);
    finding_add_figure(&finding, "per_second", part.trend.per_second);
    if (limit > open) {
        double seconds = (limit - open) / part.trend.per_second;
        finding_say(&finding, " The limit of %.0f is %s away.", limit,
                    units_duration(rounded(seconds * 1000)).text);
        finding_add_figure(&finding, "seconds_to_limit", seconds);
    }
    if (is_whole)
        tell_source(levels, part.trend.troughs, true, &finding);
    else
        tell_part(levels->model, &part, &finding);
    finding_add_figure(&finding, "open", open);
    finding_add_figure(&finding, "limit", limit);
    array_push(found, finding);
    return true;
}

void rule_descriptors(const struct levels *levels, finding_list *found) {
    if (!descriptors_profile(levels->model))
        return;
    struct range full = levels_time_at_limit(levels, LEVEL_FDS, LEVEL_FD_LIMIT);
    bool is_full = full.to == array_last(&levels->points).time;
    if (is_full || (!report_growth(levels, found) && range_length(full)))
        report_limit(levels, full, found);
}
