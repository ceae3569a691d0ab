#include "core/analysis/memory_sites.h"

#include "core/analysis/coverage.h"
#include "core/analysis/dataset.h"
#include "core/analysis/margins.h"
#include "core/base/numbers.h"

const char *const site_profiles[SITE_KIND_COUNT] = {"heap", "mmap", "faults"};

static const char *const measures[SITE_FIGURE_COUNT] = {
    [SITE_RATE] = "alloc_space",   [SITE_OBJECTS] = "inuse_objects", [SITE_ERROR] = "inuse_space",
    [SITE_GROWTH] = "inuse_space", [SITE_IN_USE] = "inuse_space",
};

bool memory_sites_query(struct query *query, enum site_kind kind, const struct range *growth) {
    const struct model *model = query->dataset.model;
    const struct profile *profile =
        kind == SITE_FAULTS ? catalog_find_track(&model->catalog, TRACK_FAULTS)
                            : catalog_find(&model->catalog, &model->names, site_profiles[kind]);
    if (!profile)
        return false;
    query->dataset = (struct dataset){model, profile, profile->default_measure,
                                      growth ? *growth : query->dataset.range};
    size_t in_use = dataset_find_measure(&query->dataset, measures[SITE_IN_USE]);
    if (in_use < profile->measure_count)
        query->dataset.measure = in_use;
    query->base.model = NULL;
    query->group_key = NULL;
    query->as_change = growth;
    return true;
}

static void add_figure(struct memory_sites *list, struct map *positions,
                       struct selection *selection, struct query query, enum site_kind kind,
                       enum site_figure figure) {
    query.dataset.measure = dataset_find_measure(
        &query.dataset,
        kind == SITE_FAULTS && figure == SITE_RATE ? "touched_space" : measures[figure]);
    if (query.dataset.measure == query.dataset.profile->measure_count ||
        (figure == SITE_ERROR && !margins_select_variances(&query, &list->variances)))
        return;
    function_totals totals = {0};
    list->has_errors |= figure == SITE_ERROR;
    selection_update(selection, &query);
    functions_allocation_sites(selection, &totals);
    double seconds = (double)MAX(selection->covered.to - selection->covered.from, 1) / 1000;
    array_each (total, &totals) {
        struct memory_site *site =
            map_item(positions, &list->sites, map_pair(kind, total->function),
                     (struct memory_site){kind, total->function});
        site->figures[figure] = figure == SITE_ERROR ? margins_error(selection, total->flat)
                                                     : selection_amount(selection, total->flat) /
                                                           (figure == SITE_RATE ? seconds : 1);
    }
    array_free(&totals);
}

bool memory_site_churns(const struct memory_site *site, struct range range) {
    enum { LEAST_BYTES = 4 << 20, TIMES_KEPT = 4 };
    double touched = site->figures[SITE_RATE] * (double)(range.to - range.from) / 1000;
    return site->kind == SITE_FAULTS && touched > LEAST_BYTES &&
           touched > TIMES_KEPT * site->figures[SITE_IN_USE];
}

bool memory_sites_go_by_faults(const struct model *model, int32_t pid) {
    return catalog_find_track(&model->catalog, TRACK_FAULTS) &&
           omission_is_total(coverage_of_probe(model, pid, "heap")) &&
           !omission_is_total(coverage_of_probe(model, pid, "faults"));
}

void memory_sites_list(struct memory_sites *list, struct selection *selection,
                       const struct query *query, struct range growth, unsigned skipped) {
    struct map positions = {0};
    list->sites.count = 0;
    list->has_errors = false;
    list->is_by_faults = memory_sites_go_by_faults(query->dataset.model, query->filter.pid);
    for (enum site_kind kind = SITE_KIND_COUNT; kind--;)
        for (enum site_figure figure = 0; figure < SITE_FIGURE_COUNT; figure++) {
            struct query turned = *query;
            if (!(skipped & 1u << figure) && (kind == SITE_FAULTS) == list->is_by_faults &&
                memory_sites_query(&turned, kind, figure == SITE_GROWTH ? &growth : NULL))
                add_figure(list, &positions, selection, turned, kind, figure);
        }
    map_free(&positions);
    list->in_use = list->growth = 0;
    array_each (site, &list->sites) {
        list->in_use += site->figures[SITE_IN_USE];
        list->growth += site->figures[SITE_GROWTH];
    }
}
