#include "core/analysis/margins.h"

#include <math.h>

bool margins_select_variances(struct query *query, struct profile *profile) {
    track_id track = dataset_measure(&query->dataset)->variance_track;
    /* The variance of a change is not the change of the variance. */
    if (!track || query->base.model || query->as_change)
        return false;
    *profile = *query->dataset.profile;
    profile->measures[query->dataset.measure].track = track;
    profile->measures[query->dataset.measure].extra_track = TRACK_NONE;
    query->dataset.profile = profile;
    return true;
}

double margins_error(const struct selection *variances, int64_t sum) {
    bool is_of_counts = dataset_measure(&variances->query.dataset)->uses_count;
    return sum > 0 ? sqrt((double)sum * (is_of_counts ? 1 : VALUE_VARIANCE_UNIT)) : 0;
}

void margins_init(struct margins *margins, const struct selection *selection) {
    struct query query = selection->query;
    *margins = (struct margins){0};
    selection_init(&margins->variances);
    margins->is_known = margins_select_variances(&query, &margins->profile);
    if (!margins->is_known)
        return;
    function_totals totals = {0};
    selection_update(&margins->variances, &query);
    margins->total = margins_error(&margins->variances, margins->variances.total);
    functions_total(&margins->variances, &totals);
    array_cover(&margins->functions, margins->variances.functions.texts.count);
    array_each (total, &totals)
        margins->functions.items[total->function] = *total;
    array_free(&totals);
}

void margins_free(struct margins *margins) {
    selection_free(&margins->variances);
    array_free(&margins->functions);
}

struct margin margins_of(const struct margins *margins, const char *function) {
    if (!margins->is_known)
        return (struct margin){0};
    const struct function_total *total =
        &margins->functions.items[names_find(&margins->variances.functions, function)];
    return (struct margin){margins_error(&margins->variances, total->flat),
                           margins_error(&margins->variances, total->cum)};
}
