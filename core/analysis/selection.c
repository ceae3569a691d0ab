#include "core/analysis/selection.h"

#include "core/analysis/scaling.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"

#include <stdio.h>

enum verdict { JUDGED = 1, IN_FOCUS = 2, HIDDEN = 4 };

void selection_init(struct selection *selection) {
    *selection = (struct selection){0};
    names_init(&selection->functions);
}

void selection_free(struct selection *selection) {
    for (size_t i = 0; i < COUNT_OF(selection->sides); i++) {
        tally_free(&selection->sides[i].tally);
        tally_shelf_free(&selection->sides[i].shelf);
        resolver_free(&selection->sides[i].resolver);
    }
    array_free(&selection->paths);
    array_free(&selection->verdicts);
    array_free(&selection->site_roles);
    names_free(&selection->functions);
}

static void forget_old_verdicts(struct selection *selection) {
    const struct pattern *patterns[] = {selection->query.focus, selection->query.hide};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        const char *text = patterns[i] ? patterns[i]->text : "";
        if (strcmp(selection->judged_by[i], text) != 0)
            selection->verdicts.count = 0;
        snprintf(selection->judged_by[i], sizeof selection->judged_by[i], "%s", text);
    }
}

static uint8_t judge(const struct selection *selection, function_id function) {
    const struct query *query = &selection->query;
    const char *name = selection_name(selection, function);
    bool is_in_focus = pattern_is_set(query->focus) && pattern_matches(query->focus, name);
    bool is_hidden = pattern_is_set(query->hide) && pattern_matches(query->hide, name);
    return (uint8_t)(JUDGED | (is_in_focus ? IN_FOCUS : 0) | (is_hidden ? HIDDEN : 0));
}

static bool passes_patterns(struct selection *selection, const struct path *path) {
    bool has_focus = pattern_is_set(selection->query.focus);
    if (!has_focus && !pattern_is_set(selection->query.hide))
        return true;
    array_cover(&selection->verdicts, selection->functions.texts.count);
    unsigned found = 0;
    for (size_t level = 0; level < path_levels(path); level++) {
        function_id function = path_at(path, level, false);
        uint8_t *verdict = &selection->verdicts.items[function];
        found |= *verdict ? *verdict : (*verdict = judge(selection, function));
    }
    return !(found & HIDDEN) && (!has_focus || (found & IN_FOCUS));
}

static bool passes(struct selection *selection, const struct path *path) {
    const struct query *query = &selection->query;
    if (path_levels(path) < query->zoom_depth)
        return false;
    for (size_t level = 0; level < query->zoom_depth; level++)
        if (strcmp(selection_name(selection, path_at(path, level, query->inverted)),
                   query->zoom[level]) != 0)
            return false;
    return passes_patterns(selection, path);
}

static function_id group_of(struct selection *selection, const struct model *model,
                            const struct tally_row *sample) {
    const struct query *query = &selection->query;
    if (!query->group_key)
        return 0;
    /* Ids mean nothing from one run to the next. */
    bool shows_ids = !query->base.model || query->base.model == query->dataset.model;
    return names_intern(
        &selection->functions,
        tag_group_name(model, query->group_key, &sample->task, sample->tags, shows_ids).text);
}

function_id selection_group(struct selection *selection, const struct tally_row *sample) {
    return group_of(selection, selection->query.dataset.model, sample);
}

static inline struct path path_of(struct selection *selection, struct resolver *resolver,
                                  const struct tally_row *sample, function_id group) {
    struct resolved_stack resolved =
        resolver_resolve(resolver, sample->stack, &selection->functions);
    return (struct path){
        .functions = resolver->functions.items + resolved.offset,
        .depth = resolved.depth,
        .group = group,
        .stack = sample->stack,
        .value = sample->value,
        .waiting = sample->waiting,
    };
}

/* Resolving may move the lists that paths point into, so point them afresh. */
static void repoint_paths(struct selection *selection) {
    array_each (path, &selection->paths) {
        struct resolver *resolver = &selection->sides[path->is_base].resolver;
        uint32_t offset = resolver_resolve(resolver, path->stack, &selection->functions).offset;
        path->functions = resolver->functions.items + offset;
    }
}

static bool filters_paths(const struct query *query) {
    return pattern_is_set(query->focus) || pattern_is_set(query->hide) || query->zoom_depth;
}

bool selection_admits(struct selection *selection, const struct tally_row *sample) {
    if (!filters_paths(&selection->query))
        return true;
    struct resolver *resolver = &selection->sides[0].resolver;
    size_t capacity = resolver->functions.capacity;
    struct path path = path_of(selection, resolver, sample, selection_group(selection, sample));
    if (resolver->functions.capacity != capacity)
        repoint_paths(selection);
    return passes(selection, &path);
}

/* Returns the total before filtering. */
static int64_t gather(struct selection *selection, struct selection_side *side,
                      const struct dataset *dataset) {
    const struct query *query = &selection->query;
    struct tally_key tally_key = {
        .measure = *dataset_measure(dataset),
        .range = dataset->range,
        .filter = query->filter,
        .by_task = query->group_key && tag_key_is_of_task(query->group_key),
        .by_tags = query->group_key && !tag_key_is_of_task(query->group_key),
        .as_change = query->as_change,
    };
    if (dataset->model != query->dataset.model)
        tally_key.filter =
            (struct sample_filter){.matching = query->filter.matching, .tags = query->filter.tags};
    struct tag_filter ordinary;
    if (side == &selection->sides[1] && query->is_against_ordinary) {
        ordinary = *query->filter.tags;
        ordinary.slower_than.is_inverted = true;
        tally_key.filter.tags = &ordinary;
    }
    if (side->resolver.model != dataset->model) {
        tally_free(&side->tally);
        tally_shelf_free(&side->shelf);
    }
    tally_shelf_exchange(&side->shelf, &side->tally, dataset->model, &tally_key);
    tally_update(&side->tally, dataset->model, &tally_key);
    resolver_prepare(&side->resolver, dataset->model, query_stack_form(query));
    int64_t total = 0;
    array_each (sample, &side->tally.rows) {
        resolver_resolve(&side->resolver, sample->stack, &selection->functions);
        total = wrapping_add(total, magnitude(sample->value));
    }
    return total;
}

/* Returns the total of what passed. */
static int64_t add_paths(struct selection *selection, bool is_base, double factor) {
    struct selection_side *side = &selection->sides[is_base];
    int64_t total = 0;
    bool is_filtered = filters_paths(&selection->query);
    function_id group = 0;
    double remainder = 0; /* Carried on, or a long tail of small stacks would round to nothing. */
    array_each (sample, &side->tally.rows) {
        if (selection->query.group_key && (!group || sample->tags != sample[-1].tags ||
                                           task_compare(&sample->task, &sample[-1].task) != 0))
            group = group_of(selection, side->resolver.model, sample);
        struct path path = path_of(selection, &side->resolver, sample, group);
        path.is_base = is_base;
        if (factor != 1) {
            double exact = (double)path.value * factor + remainder;
            path.value = rounded(exact);
            remainder = CLAMP(exact - (double)path.value, -0.499, 0.499);
        }
        if (!is_filtered || passes(selection, &path)) {
            array_push(&selection->paths, path);
            total = wrapping_add(total, magnitude(path.value));
        }
    }
    return total;
}

static double base_factor(struct selection *selection, int64_t base_total) {
    struct scaling scaling = scaling_choose(&selection->query);
    selection->scaling = scaling.kind;
    if (scaling.kind != BASE_BY_TOTAL)
        return scaling.factor;
    return base_total ? (double)selection->unfiltered_total / (double)base_total : 1;
}

bool selection_keep_warm(struct selection *selection, const struct dataset *dataset,
                         int64_t deadline) {
    struct selection_side *side = &selection->sides[0];
    struct tally_key key = {.measure = *dataset_measure(dataset), .range = dataset->range};
    tally_shelf_exchange(&side->shelf, &side->tally, dataset->model, &key);
    return tally_add_up(&side->tally, dataset->model, &key, deadline);
}

bool selection_resolve_until(struct selection *selection, const struct query *query,
                             int64_t deadline) {
    enum { STACKS_PER_CLOCK_READ = 256 };
    struct selection_side *side = &selection->sides[0];
    if (!selection_keep_warm(selection, &query->dataset, deadline))
        return false;
    resolver_prepare(&side->resolver, query->dataset.model, query_stack_form(query));
    size_t resolved = 0;
    for (stack_id stack = 0; stack < side->tally.stack_positions.count; stack++) {
        if (!side->tally.stack_positions.items[stack] || side->resolver.stacks.items[stack].offset)
            continue;
        resolver_add(&side->resolver, stack, &selection->functions);
        /* Past the resolver's limit nothing is kept, and there would be no end. */
        if (++resolved % STACKS_PER_CLOCK_READ == 0 && clock_now() > deadline)
            return !side->resolver.stacks.items[stack].offset;
    }
    return true;
}

void selection_update(struct selection *selection, const struct query *query) {
    selection->query = *query;
    selection->paths.count = 0;
    forget_old_verdicts(selection);
    selection->covered = history_snap(&query->dataset.model->history, query->dataset.range);
    selection->unfiltered_total = gather(selection, &selection->sides[0], &query->dataset);
    selection->total = add_paths(selection, false, 1);
    selection->base_total = 0;
    if (query->base.model) {
        int64_t whole_base = gather(selection, &selection->sides[1], &query->base);
        selection->base_factor = base_factor(selection, whole_base);
        selection->base_total = add_paths(selection, true, selection->base_factor);
    }
}
