#include "core/analysis/descriptors.h"

#include "core/base/numbers.h"

static void clear(struct descriptor_summary *summary) {
    array_each (group, &summary->groups)
        array_free(&group->stacks);
    summary->groups.count = 0;
    summary->total = (struct descriptor_figures){0};
}

void descriptors_free(struct descriptor_summary *summary) {
    clear(summary);
    array_free(&summary->groups);
    tally_free(&summary->open);
    tally_free(&summary->growth);
    *summary = (struct descriptor_summary){0};
}

static void add(struct descriptor_figures *sum, struct descriptor_figures more) {
    sum->open = wrapping_add(sum->open, more.open);
    sum->growth = wrapping_add(sum->growth, more.growth);
}

struct positions {
    struct map groups, stacks;
};

static void add_rows(struct descriptor_summary *summary, struct positions *positions,
                     const struct tally *tally) {
    const struct model *model = summary->model;
    name_id on = names_find(&model->names, TAG_ON), socket = names_find(&model->names, TAG_SOCKET);
    array_each (row, &tally->rows) {
        struct descriptor_group named = {tags_value(&model->tags, row->tags, on),
                                         tags_value(&model->tags, row->tags, socket)};
        struct descriptor_group *group =
            map_item(&positions->groups, &summary->groups, descriptor_group_key(&named), named);
        struct descriptor_stack *stack =
            map_item(&positions->stacks, &group->stacks,
                     map_pair((uint32_t)(group - summary->groups.items), row->stack),
                     (struct descriptor_stack){row->stack});
        struct descriptor_figures figures = {0};
        *(tally == &summary->open ? &figures.open : &figures.growth) = row->value;
        add(&stack->figures, figures);
        add(&group->figures, figures);
        add(&summary->total, figures);
    }
}

static int compare_figures(struct descriptor_figures a, struct descriptor_figures b,
                           const enum descriptor_order *order) {
    int by_open = ORDER(b.open, a.open), by_growth = ORDER(b.growth, a.growth);
    return *order == DESCRIPTORS_BY_GROWTH ? by_growth ?: by_open : by_open ?: by_growth;
}

static int compare_stacks(const void *left, const void *right, void *order) {
    const struct descriptor_stack *a = left, *b = right;
    return compare_figures(a->figures, b->figures, order) ?: ORDER(a->stack, b->stack);
}

static int compare_groups(const void *left, const void *right, void *order) {
    const struct descriptor_group *a = left, *b = right;
    return compare_figures(a->figures, b->figures, order)
               ?: ORDER(descriptor_group_key(a), descriptor_group_key(b));
}

/* By how many the descriptors whose target is `on` changed in a slice; or all, for NAME_NONE. */
static int64_t change_in(const struct model *model, const struct slice *slice, name_id on) {
    name_id key = names_find(&model->names, TAG_ON);
    struct tag_runs runs = slice_track_tags(slice, TRACK_FDS);
    int64_t change = 0;
    for (struct track_reader reader = slice_track(slice, TRACK_FDS); slice_next_task(&reader);)
        while (slice_next_sample(&reader)) {
            name_id target = tags_value(&model->tags, slice_next_tags(&runs), key);
            change = wrapping_add(change, !on || target == on ? reader.sample.count : 0);
        }
    return change;
}

/* What a running program had open already is no growth. It is listed at once, and named over the
 * slices that follow. Returns when that was done. */
static int64_t first_listing_end(const struct model *model) {
    const struct history *history = &model->history;
    name_id unknown = names_find(&model->names, ON_UNKNOWN);
    size_t at = 0;
    while (at < history->slices.count && !change_in(model, history->slices.items[at], NAME_NONE))
        at++;
    while (unknown && at + 1 < history->slices.count &&
           change_in(model, history->slices.items[at + 1], unknown) < 0)
        at++;
    return at < history->slices.count ? history->slices.items[at]->to : 0;
}

void descriptors_summarize(struct descriptor_summary *summary, const struct model *model,
                           struct range range, const struct sample_filter *filter,
                           enum descriptor_order order) {
    const struct profile *profile = descriptors_profile(model);
    if (summary->model != model)
        descriptors_free(summary);
    clear(summary);
    summary->model = model;
    if (!profile)
        return;
    struct tally_key key = {
        .measure = profile->measures[0], .range = range, .filter = *filter, .by_tags = true};
    tally_update(&summary->open, model, &key);
    key.as_change = true;
    if (!model->host.has_probes)
        key.range.from = MAX(range.from, first_listing_end(model));
    tally_update(&summary->growth, model, &key);
    struct positions positions = {0};
    add_rows(summary, &positions, &summary->open);
    add_rows(summary, &positions, &summary->growth);
    map_free(&positions.groups);
    map_free(&positions.stacks);
    array_each (group, &summary->groups)
        qsort_r(group->stacks.items, group->stacks.count, sizeof *group->stacks.items,
                compare_stacks, &order);
    if (summary->groups.count)
        qsort_r(summary->groups.items, summary->groups.count, sizeof *summary->groups.items,
                compare_groups, &order);
}
