#include "core/analysis/noise.h"

#include "core/analysis/dataset.h"
#include "core/base/numbers.h"

#include <math.h>

/* The side's total in another measure, in that measure's unit; 0 where it has no such measure. */
static double total_in(const struct selection *side, size_t measure) {
    struct query query = side->query;
    if (measure >= query.dataset.profile->measure_count)
        return 0;
    query.dataset.measure = measure;
    struct selection other;
    selection_init(&other);
    selection_update(&other, &query);
    double total = selection_amount(&other, other.total);
    selection_free(&other);
    return total;
}

static double count_samples(const struct selection *side) {
    const struct dataset *dataset = &side->query.dataset;
    const struct profile *profile = dataset->profile;
    if (!profile->period_name)
        return 0;
    if (!strcmp(model_text(dataset->model, profile->period_unit), "bytes") && profile->period > 1) {
        /* A heap's objects are estimates, and each measure of them comes before that of bytes. */
        bool is_of_bytes = !strcmp(selection_unit(side), "bytes");
        return total_in(side, dataset->measure + !is_of_bytes) / (double)profile->period;
    }
    static const char *const counts[] = {"samples", "contentions", "faults"};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        double count = total_in(side, dataset_find_measure(dataset, counts[i]));
        if (count > 0)
            return count;
    }
    return 0;
}

static bool is_counted_in_full(const struct dataset *dataset) {
    const struct measure *measure = dataset_measure(dataset);
    return measure_is_state(measure) ||
           !strcmp(model_text(dataset->model, measure->name), "threadcreate");
}

/* Where a tool has multiplied its counts by the period, this finds the period again. */
static double common_divisor(const struct selection *side) {
    int64_t divisor = 0;
    array_each (path, &side->paths)
        for (int64_t rest = magnitude(path->value); rest;) {
            int64_t next = divisor % rest;
            divisor = rest;
            rest = next;
        }
    return (double)divisor;
}

/* Counts have a common divisor too where they are small, round or all the same. */
static bool is_period(double divisor, const struct selection *side) {
    return divisor >= 1e5 && fmod(divisor, 1000) != 0 &&
           (double)side->total > divisor * (double)side->paths.count;
}

static double find_weight(struct noise *noise) {
    const struct selection *side = &noise->side;
    double total = (double)side->total;
    if (noise->margins.is_known) {
        noise->basis = NOISE_VARIANCES;
        return total > 0 ? noise->margins.total * noise->margins.total / total : 0;
    }
    double count = count_samples(side);
    if (count > 0 || total <= 0) {
        noise->basis = NOISE_COUNTS;
        return count > 0 ? total / count : 0;
    }
    if (is_counted_in_full(&side->query.dataset)) {
        noise->basis = NOISE_NONE;
        return 0;
    }
    noise->basis = NOISE_ASSUMED;
    double one = (double)dataset_measure(&side->query.dataset)->scale,
           divisor = common_divisor(side);
    return one == 1 && is_period(divisor, side) ? divisor : one;
}

void noise_init(struct noise *noise, const struct selection *comparison, bool is_base) {
    struct query query = comparison->query;
    if (is_base && query.base.model != query.dataset.model)
        query.filter =
            (struct sample_filter){.matching = query.filter.matching, .tags = query.filter.tags};
    if (is_base)
        query.dataset = query.base;
    query.base = (struct dataset){0};
    *noise = (struct noise){.factor = is_base ? comparison->base_factor : 1};
    selection_init(&noise->side);
    selection_update(&noise->side, &query);
    margins_init(&noise->margins, &noise->side);
    noise->weight = find_weight(noise) * noise->factor;
}

void noise_free(struct noise *noise) {
    margins_free(&noise->margins);
    selection_free(&noise->side);
}

double noise_weight(const struct noise *noise, const char *function, bool is_flat, int64_t value) {
    if (!noise->margins.is_known || value <= 0 || !names_find(&noise->side.functions, function))
        return noise->weight;
    struct margin margin = margins_of(&noise->margins, function);
    return pow((is_flat ? margin.flat : margin.cum) * noise->factor, 2) / (double)value;
}
