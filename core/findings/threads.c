/* Threads that pile up, alive or ended and never joined. */
#include "core/findings/rules.h"

#include "core/analysis/threads.h"

/* A pool adds a few threads as its load rises. */
static const double LEAST_GROWTH = 10;
/* Above a leak, since their stacks and buffers are one. */
static const double WEIGHT = WEIGHT_PILING_UP + 0.5;

static void report(const struct levels *levels, struct trend trend, bool have_ended,
                   finding_list *found) {
    const struct model *model = levels->model;
    struct stack_sums creators = {0}, stacks = {0};
    thread_rows rows = {0};
    threads_in_range(model, trend.range, &(struct sample_filter){.pid = levels->pid}, &rows);
    array_each (row, &rows)
        if (row->born && (row->state == STATE_ENDED) == have_ended) {
            stack_sums_add(&creators, row->created_by, row->folded > 1 ? (double)row->folded : 1);
            stack_sums_add(&stacks, row->stack, 1);
        }
    array_free(&rows);
    /* The briefest threads never get a row. */
    if (have_ended)
        stack_sums_add_track(&creators, model, TRACK_THREADCREATE, trend.range, levels->pid, 0);
    struct place creator = place_take(&creators, model), stay = place_take(&stacks, model);
    struct finding finding = {
        FINDING_THREADS,
        .is_problem = true,
        .weight = WEIGHT,
        .subject = levels->name,
        .range = trend.range,
        .place = creator.line.function ? creator : stay,
        .evidence = {creator.line.function ? "threadcreate" : "threads", .pid = levels->pid,
                     .range = trend.range},
    };
    finding_say(&finding,
                have_ended ? "Threads of %s end and are never joined, %.1f a second, and %.0f have "
                             "left their stacks."
                           : "Threads of %s pile up, %.1f a second, and there are now %.0f.",
                model_text(model, levels->name), trend.per_second, trend.last);
    if (creator.line.function)
        finding_say(&finding, " They are made%s.", place_clause(model, "in", creator).text);
    if (stay.line.function && !have_ended)
        finding_say(&finding, " They stay%s.", place_clause(model, "in", stay).text);
    finding_add_figure(&finding, "threads", trend.last);
    finding_add_figure(&finding, "per_second", trend.per_second);
    array_push(found, finding);
}

void rule_threads(const struct levels *levels, finding_list *found) {
    struct trend trend;
    if (trend_find(levels, LEVEL_THREADS, LEAST_GROWTH, &trend))
        report(levels, trend, false, found);
    else if (trend_find(levels, LEVEL_ENDED_STACKS, LEAST_GROWTH, &trend))
        report(levels, trend, true, found);
}
