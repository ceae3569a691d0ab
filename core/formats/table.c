#include "core/formats/table.h"

#include "core/analysis/dataset.h"
#include "core/base/numbers.h"

void table_add(struct table *table, const struct table_row *row, size_t column, int64_t value) {
    if (!value)
        return;
    uint64_t key = map_hash(row, sizeof *row), position;
    while ((position = map_get(&table->positions, key)) &&
           memcmp(&table->rows.items[position - 1], row, sizeof *row) != 0)
        key++;
    if (!position) {
        array_push(&table->rows, *row);
        map_set(&table->positions, key, position = table->rows.count);
    }
    array_cover(&table->values, table->rows.count * table->columns);
    int64_t *sum = &table->values.items[(position - 1) * table->columns + column];
    *sum = wrapping_add(*sum, value);
}

void table_free(struct table *table) {
    array_free(&table->rows);
    array_free(&table->values);
    map_free(&table->positions);
}

/* Turns the query to another measure. Returns false where the base has nothing to match it. */
static bool turn_to_measure(struct query *query, size_t measure) {
    struct dataset *dataset = &query->dataset, *base = &query->base;
    if (measure == dataset->measure)
        return true;
    dataset->measure = measure;
    if (!base->model)
        return true;
    base->measure =
        dataset_find_measure(base, model_text(dataset->model, dataset_measure(dataset)->name));
    return base->profile->period_name && base->measure < base->profile->measure_count;
}

static struct task kept_of(struct task task, enum table_detail detail) {
    if (detail == TABLE_NAMES)
        task.pid = task.tid = 0;
    return detail == TABLE_STACKS ? (struct task){0} : task;
}

static void add_dataset(struct table *table, size_t column, struct selection *selection,
                        enum table_detail detail) {
    const struct query *query = &selection->query;
    struct tally tally = {0};
    tally_update(&tally, query->dataset.model,
                 &(struct tally_key){.measure = *table->measures[column],
                                     .range = query->dataset.range,
                                     .filter = query->filter,
                                     .by_task = true,
                                     .by_tags = true,
                                     .as_change = query->as_change});
    array_each (sample, &tally.rows) {
        if (!selection_admits(selection, sample))
            continue;
        struct table_row row = {.task = kept_of(sample->task, detail),
                                .stack = sample->stack,
                                .group = selection_group(selection, sample),
                                .tags = detail == TABLE_STACKS ? TAGS_NONE : sample->tags};
        table_add(table, &row, column, sample->value);
    }
    tally_free(&tally);
}

/* A base is scaled and filtered for each measure anew, which takes a selection of its own. */
static void add_base(struct table *table, size_t column, struct selection *selection,
                     const struct query *query) {
    struct selection own;
    selection_init(&own);
    selection_update(&own, query);
    array_each (path, &own.paths) {
        if (!path->is_base)
            continue;
        struct table_row row = {
            .stack = path->stack,
            .group = names_intern(&selection->functions, selection_name(&own, path->group)),
            .is_base = true};
        table_add(table, &row, column, wrapping_subtract(0, path->value));
    }
    selection_free(&own);
}

void table_of_selection(struct table *table, struct selection *selection,
                        enum table_detail detail) {
    const struct dataset *dataset = &selection->query.dataset;
    struct query queries[PROFILE_MAX_MEASURES];
    size_t columns = 0;
    *table = (struct table){0};
    for (size_t measure = 0; measure < dataset->profile->measure_count; measure++) {
        queries[columns] = selection->query;
        if (measure == dataset->measure)
            table->chosen = columns;
        if (turn_to_measure(&queries[columns], measure))
            table->measures[columns++] = &dataset->profile->measures[measure];
    }
    table->columns = columns;
    for (size_t column = 0; column < columns; column++) {
        add_dataset(table, column, selection, detail);
        if (selection->query.base.model)
            add_base(table, column, selection, &queries[column]);
        int64_t scale = dataset_measure(&queries[column].dataset)->scale;
        for (size_t at = column; scale > 1 && at < table->values.count; at += columns)
            table->values.items[at] = rounded((double)table->values.items[at] / (double)scale);
    }
}
