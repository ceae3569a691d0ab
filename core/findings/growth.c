/* Runs the rules on levels for each process, and spares those whose growth is their way of life. */
#include "core/findings/rules.h"

#include "core/base/numbers.h"

static void (*const rules[])(const struct levels *, finding_list *) = {
    rule_leak,
    rule_retained,
    rule_threads,
    rule_descriptors,
};

enum {
    /* A child that grows while it works and then ends has leaked nothing, unless it took long. */
    LEAST_ENDED_MS = 30 * 1000,
    /* What a process gives back on its way out was growing until then. */
    EXIT_MS = 1000,
    /* The history before a range, up to this many times its length, tells a cycle from a trend. */
    LOOK_BACK_TIMES = 10,
    /* Following the parts of a level reads all processes' samples, once for each. */
    MOST_FOLLOWED_THROUGHOUT = 4,
    FOLLOWED_MS = 10 * 60 * 1000,
};

static int64_t end_of(const struct levels *levels) {
    return array_last(&levels->points).time;
}

static int64_t life_of(const struct levels *levels) {
    return end_of(levels) - levels->points.items->time;
}

static bool has_ended(const struct levels *levels) {
    return end_of(levels) < levels->range.to - EXIT_MS;
}

static bool falls(const struct level_point *before, const struct level_point *after) {
    static const enum level given_back[] = {LEVEL_HEAP,    LEVEL_MAPPED,       LEVEL_PRIVATE,
                                            LEVEL_THREADS, LEVEL_ENDED_STACKS, LEVEL_FDS};
    for (size_t i = 0; i < COUNT_OF(given_back); i++)
        if (after->values[given_back[i]] < before->values[given_back[i]] / 2)
            return true;
    return false;
}

static void drop_exit(struct levels *levels) {
    const struct model *model = levels->model;
    int64_t end = end_of(levels);
    if (!has_ended(levels) && !(model->end_reason && end >= history_end(&model->history) - EXIT_MS))
        return;
    const struct level_point *before = levels_at(levels, end - EXIT_MS);
    if (before > levels->points.items && falls(before, &array_last(&levels->points)))
        levels->points.count = (size_t)(before - levels->points.items) + 1;
}

static void apply_rules(struct levels *levels, finding_list *found) {
    int64_t end = end_of(levels);
    drop_exit(levels);
    found->count = 0;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        rules[i](levels, found);
    array_each (finding, found)
        if (finding->range.to == end_of(levels))
            finding->range.to = end;
}

/* Looking back costs more than the rest, so it is done only where something was found. */
static void look_back(const struct levels *levels, finding_list *found) {
    const struct history *history = &levels->model->history;
    struct range range = levels->range;
    range.from -= LOOK_BACK_TIMES * range_length(range);
    if (history_span(history, range).first == history_span(history, levels->range).first)
        return;
    process_levels longer = {0};
    levels_list(levels->model, range, levels->pid, &longer);
    array_each (same, &longer) {
        same->range = levels->range;
        same->parts_from =
            levels->parts_from > levels->range.from ? levels->parts_from : range.from;
        apply_rules(same, found);
    }
    levels_free(&longer);
}

/* As are a server's workers, after so many requests. */
static bool will_be_replaced(const process_levels *all, const struct levels *levels) {
    array_each (other, all)
        if (other->name == levels->name && has_ended(other) &&
            2 * life_of(other) >= life_of(levels))
            return true;
    return false;
}

void rule_growth(const struct model *model, struct range range, int32_t pid, finding_list *found) {
    process_levels all = {0};
    finding_list own = {0};
    levels_list(model, range, pid, &all);
    array_each (levels, &all) {
        bool is_passing = has_ended(levels) || will_be_replaced(&all, levels);
        if (all.count > MOST_FOLLOWED_THROUGHOUT)
            levels->parts_from = MAX(range.from, end_of(levels) - FOLLOWED_MS);
        /* No brief trend of such a process is told, so its parts need no look. */
        if (is_passing && life_of(levels) < LEAST_ENDED_MS)
            levels->parts_from = end_of(levels);
        apply_rules(levels, &own);
        array_keep(finding, &own,
                   !is_passing || finding->weight >= WEIGHT_STOPPED ||
                       range_length(finding->range) >= LEAST_ENDED_MS);
        if (own.count)
            look_back(levels, &own);
        array_each (finding, &own) {
            finding->is_open = finding->range.to >= range.to - EXIT_MS;
            array_push(found, *finding);
        }
    }
    array_free(&own);
    levels_free(&all);
}
