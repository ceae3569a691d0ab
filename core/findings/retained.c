/* Memory that was freed, and that malloc keeps. */
#include "core/findings/rules.h"

#include "core/base/units.h"

/* glibc may keep 64 MiB at the top of its heap by design, but few programs make it keep half. */
static const double LEAST_BYTES = 32 << 20;
/* Of the private memory. The overhead of the smallest blocks alone can be half. */
static const double LEAST_SHARE = 0.6;
/* What is used again within this time is a working set. */
enum { LEAST_MS = 4000 };

static bool keeps_much(const struct level_point *point) {
    return point->values[LEVEL_RETAINED] >= LEAST_BYTES &&
           point->values[LEVEL_RETAINED] >= LEAST_SHARE * point->values[LEVEL_PRIVATE];
}

void rule_retained(const struct levels *levels, finding_list *found) {
    const struct model *model = levels->model;
    const struct level_point *last = &array_last(&levels->points), *first = last;
    while (first > levels->points.items && keeps_much(first - 1))
        first--;
    if (!keeps_much(last) || last->time - first->time < LEAST_MS)
        return;
    struct range before = {history_snap(&model->history, RANGE_ALL).from, last->time};
    struct finding finding = {
        FINDING_RETAINED,
        .is_problem = true,
        .weight = 0.5, /* It costs no time, and may never grow. */
        .subject = levels->name,
        .range = {first->time, last->time},
        .place = place_of_track(model, TRACK_ALLOCS, before, levels->pid),
        .evidence = {"allocs", .pid = levels->pid, .range = before},
    };
    finding_say(
        &finding,
        "malloc keeps %s that %s has freed, %.0f%% of its private memory; the heap in use is "
        "only %s.",
        units_format(last->values[LEVEL_RETAINED], "bytes").text, model_text(model, levels->name),
        100 * last->values[LEVEL_RETAINED] / last->values[LEVEL_PRIVATE],
        units_format(last->values[LEVEL_HEAP], "bytes").text);
    if (finding.place.line.function)
        finding_say(&finding, " Most was allocated%s.",
                    place_clause(model, "in", finding.place).text);
    finding_say(&finding, " With glibc, try malloc_trim or MALLOC_ARENA_MAX.");
    finding_add_figure(&finding, "retained_bytes", last->values[LEVEL_RETAINED]);
    finding_add_figure(&finding, "heap_bytes", last->values[LEVEL_HEAP]);
    array_push(found, finding);
}
