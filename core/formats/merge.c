#include "core/formats/merge.h"

#include "core/analysis/dataset.h"
#include "core/analysis/scaling.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/units.h"
#include "core/formats/copier.h"

struct merge {
    const struct dataset *datasets;
    size_t count;
    const struct dataset *reference; /* The first dataset that has units. */
    struct profile profile;
    const struct measure *reference_measures[PROFILE_MAX_MEASURES]; /* By column. */
    struct tally (*tallies)[PROFILE_MAX_MEASURES];                  /* By dataset and column. */
    struct copier copier;
    struct table table;
    bool overflows;
};

static bool is_typed(const struct dataset *dataset) {
    return dataset->profile->period_name != NAME_NONE;
}

static const char *type_of(const struct dataset *dataset) {
    return model_text(dataset->model, dataset->profile->name);
}

/* Heap and allocs have the same measures, and differ only in which is the default. */
static const char *family_of(const struct dataset *dataset) {
    return strcmp(type_of(dataset), "allocs") == 0 ? "heap" : type_of(dataset);
}

/* The dataset's measure that matches one of the reference's; NULL if it has none. */
static const struct measure *counterpart(const struct merge *merge, const struct dataset *dataset,
                                         const struct measure *wanted) {
    const struct model *model = merge->reference->model;
    const char *unit = model_text(model, wanted->unit);
    if (!is_typed(dataset)) {
        bool fits = units_nanoseconds(unit) || !strcmp(unit, "bytes") || !strcmp(unit, "count");
        return fits && wanted == dataset_measure(merge->reference) ? dataset_measure(dataset)
                                                                   : NULL;
    }
    if (dataset == merge->reference)
        return wanted;
    size_t position = dataset_find_measure(dataset, model_text(model, wanted->name));
    if (position == dataset->profile->measure_count)
        return NULL;
    const struct measure *own = &dataset->profile->measures[position];
    const char *own_unit = model_text(dataset->model, own->unit);
    return strcmp(unit, own_unit) == 0 || (units_nanoseconds(unit) && units_nanoseconds(own_unit))
               ? own
               : NULL;
}

static bool check_alike(const struct merge *merge, struct error *error) {
    const struct dataset *reference = merge->reference;
    const struct measure *measure = dataset_measure(reference);
    for (size_t i = 0; i < merge->count; i++) {
        const struct dataset *dataset = &merge->datasets[i];
        if (is_typed(dataset) && strcmp(family_of(dataset), family_of(reference)) != 0)
            return fail(error, "cannot merge profiles of different types: %s and %s",
                        type_of(reference), type_of(dataset));
        if (!counterpart(merge, dataset, measure))
            return fail(error, "cannot merge: input %zu has nothing to add to %s/%s", i + 1,
                        model_text(reference->model, measure->name),
                        model_text(reference->model, measure->unit));
    }
    return true;
}

/* Nanoseconds in one of a measure's units, given that it measures time. */
static int64_t time_step(const struct dataset *dataset, const struct measure *measure) {
    return is_typed(dataset) ? units_nanoseconds(model_text(dataset->model, measure->unit))
                             : MICROSECOND;
}

/* How many of the sum's units make one of a dataset's. */
static double unit_factor(const struct dataset *dataset, const struct measure *own,
                          const char *unit) {
    int64_t step = units_nanoseconds(unit);
    return step ? (double)time_step(dataset, own) / (double)step : 1;
}

/* Tallies all that goes into the next column, and returns the sum of its magnitudes. */
static double tally_column(const struct merge *merge, const struct measure *wanted,
                           const char *unit) {
    double total = 0;
    for (size_t i = 0; i < merge->count; i++) {
        const struct dataset *dataset = &merge->datasets[i];
        const struct measure *own = counterpart(merge, dataset, wanted);
        double factor = unit_factor(dataset, own, unit) / (double)own->scale;
        struct tally *tally = &merge->tallies[i][merge->profile.measure_count];
        tally_update(
            tally, dataset->model,
            &(struct tally_key){
                .measure = *own, .range = dataset->range, .by_task = true, .by_tags = true});
        array_each (sample, &tally->rows)
            total += (double)magnitude(sample->value) * factor;
    }
    return total;
}

/* Adds a column if all datasets have the measure, in a unit fine enough for each of them, and with
 * as many decimals as the total leaves room for. */
static void add_column(struct merge *merge, const struct measure *wanted) {
    struct model *merged = merge->copier.import.model;
    const char *unit = model_text(merge->reference->model, wanted->unit);
    struct measure measure = {.name = copier_name(&merge->copier, wanted->name)};
    for (size_t i = 0; i < merge->count; i++) {
        const struct measure *own = counterpart(merge, &merge->datasets[i], wanted);
        if (!own)
            return;
        if (units_nanoseconds(unit) > time_step(&merge->datasets[i], own))
            unit = "nanoseconds";
        measure.scale = MAX(measure.scale, own->scale);
    }
    if (units_nanoseconds(unit) && measure.scale > 1) {
        unit = "nanoseconds";
        measure.scale = 1;
    }
    double total = tally_column(merge, wanted, unit);
    while (measure.scale > 1 && total * (double)measure.scale >= 0x1p63)
        measure.scale /= 10;
    merge->overflows |= total >= 0x1p63;
    measure.unit = names_intern(&merged->names, unit);
    if (wanted == dataset_measure(merge->reference))
        merge->profile.default_measure = merge->profile.measure_count;
    merge->reference_measures[merge->profile.measure_count] = wanted;
    import_measure(&merge->profile, measure, measure_is_state(wanted));
}

static void describe(struct merge *merge) {
    struct copier *copier = &merge->copier;
    const struct profile *profile = merge->reference->profile;
    copier_turn_to(copier, merge->reference->model);
    copier->import.model->host.name = copier_name(copier, merge->reference->model->host.name);
    merge->profile = (struct profile){.name = copier_name(copier, profile->name),
                                      .period_name = copier_name(copier, profile->period_name),
                                      .period_unit = copier_name(copier, profile->period_unit),
                                      .period = dataset_period(merge->reference)};
    for (size_t i = 0; i < profile->measure_count; i++)
        add_column(merge, &profile->measures[i]);
    merge->table.columns = merge->profile.measure_count;
}

static void add_values(struct merge *merge, const struct dataset *dataset, size_t column) {
    struct copier *copier = &merge->copier;
    const struct measure *own = counterpart(merge, dataset, merge->reference_measures[column]),
                         *sum = &merge->profile.measures[column];
    double factor = (double)sum->scale / (double)own->scale *
                    unit_factor(dataset, own, model_text(copier->import.model, sum->unit));
    array_each (sample, &merge->tallies[dataset - merge->datasets][column].rows) {
        struct table_row row = {.task = sample->task,
                                .stack = copier_stack(copier, sample->stack),
                                .tags = copier_tags(copier, sample->tags)};
        row.task.process = copier_name(copier, row.task.process);
        row.task.thread = copier_name(copier, row.task.thread);
        table_add(&merge->table, &row, column,
                  factor == 1 ? sample->value : rounded((double)sample->value * factor));
    }
}

/* Returns the time that the dataset covers. */
static int64_t add_dataset(struct merge *merge, const struct dataset *dataset) {
    struct model *merged = merge->copier.import.model;
    copier_turn_to(&merge->copier, dataset->model);
    for (size_t column = 0; column < merge->table.columns; column++)
        add_values(merge, dataset, column);
    if (is_typed(merge->reference) && !is_typed(dataset)) {
        const char *unit = model_text(merged, merge->profile.measures[0].unit);
        model_notice(merged, "folded text has no unit; its counts were taken as %s",
                     units_nanoseconds(unit) ? "microseconds"
                                             : model_text(merged, merge->profile.measures[0].name));
    }
    struct range covered = history_snap(&dataset->model->history, dataset->range);
    int64_t started = dataset->model->host.started + covered.from;
    if (dataset->model->host.started && (!merged->host.started || started < merged->host.started))
        merged->host.started = started;
    return covered.to - covered.from;
}

static int64_t count_runs(const struct dataset *datasets, size_t count) {
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t runs = scaling_whole_runs(&datasets[i]);
        if (!runs || runs > RUNS_MAX - sum)
            return RUNS_UNSAID;
        sum += runs;
    }
    return sum;
}

static void merge_free(struct merge *merge) {
    for (size_t i = 0; i < merge->count; i++)
        for (size_t column = 0; column < PROFILE_MAX_MEASURES; column++)
            tally_free(&merge->tallies[i][column]);
    free(merge->tallies);
    copier_free(&merge->copier);
    table_free(&merge->table);
}

bool merge_models(struct model *merged, const struct dataset *datasets, size_t count,
                  struct error *error) {
    if (count == 0)
        return fail(error, "there is nothing to merge");
    struct merge merge = {
        .datasets = datasets, .count = count, .reference = datasets, .copier.import.model = merged};
    for (size_t i = 1; i < count && !is_typed(merge.reference); i++)
        merge.reference = &datasets[i];
    if (!check_alike(&merge, error))
        return false;
    merge.tallies = memory_zeroed(count, sizeof *merge.tallies);
    describe(&merge);
    if (merge.overflows) {
        merge_free(&merge);
        return fail(error, "cannot merge: the values add up to more than 2^63");
    }
    merged->runs = count_runs(datasets, count);
    int64_t duration = 0;
    for (size_t i = 0; i < count; i++)
        duration = wrapping_add(duration, add_dataset(&merge, &datasets[i]));
    import_finish_table(&merge.copier.import, &merge.profile, &merge.table, duration);
    merge_free(&merge);
    return true;
}
