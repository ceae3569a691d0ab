#include "core/formats/table.h"

#include "core/analysis/subject.h"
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

/* Turns the selector to another measure. Returns false where the base has nothing to match it. */
static bool turn_to_measure(struct selector *selector, size_t measure) {
    struct subject *subject = &selector->subject, *base = &selector->base;
    if (measure == subject->measure)
        return true;
    subject->measure = measure;
    if (!base->model)
        return true;
    base->measure =
        subject_find_measure(base, model_text(subject->model, subject_measure(subject)->name));
    return base->profile->period_name && base->measure < base->profile->measure_count;
}

static struct label kept_of(struct label label, enum table_labels labels) {
    if (labels == TABLE_NAMES)
        label.pid = label.tid = 0;
    return labels == TABLE_NO_LABELS ? (struct label){0} : label;
}

static void add_subject(struct table *table, size_t column, struct selection *selection,
                        enum table_labels labels) {
    const struct selector *selector = &selection->selector;
    struct tally tally = {0};
    tally_update(&tally, selector->subject.model,
                 &(struct query){.measure = *table->measures[column],
                                 .range = selector->subject.range,
                                 .scope = selector->scope,
                                 .by_thread = true,
                                 .as_change = selector->as_change});
    array_each (sample, &tally.samples) {
        if (!selection_admits(selection, sample))
            continue;
        struct table_row row = {.label = kept_of(sample->label, labels),
                                .stack = sample->stack,
                                .group = selection_group(selection, &sample->label)};
        table_add(table, &row, column, sample->value);
    }
    tally_free(&tally);
}

/* A base is scaled and filtered for each measure anew, which takes a selection of its own. */
static void add_base(struct table *table, size_t column, struct selection *selection,
                     const struct selector *selector) {
    struct selection own;
    selection_init(&own);
    selection_update(&own, selector);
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
                        enum table_labels labels) {
    const struct subject *subject = &selection->selector.subject;
    struct selector selectors[PROFILE_MAX_MEASURES];
    size_t columns = 0;
    *table = (struct table){0};
    for (size_t measure = 0; measure < subject->profile->measure_count; measure++) {
        selectors[columns] = selection->selector;
        if (measure == subject->measure)
            table->chosen = columns;
        if (turn_to_measure(&selectors[columns], measure))
            table->measures[columns++] = &subject->profile->measures[measure];
    }
    table->columns = columns;
    for (size_t column = 0; column < columns; column++) {
        add_subject(table, column, selection, labels);
        if (selection->selector.base.model)
            add_base(table, column, selection, &selectors[column]);
        int64_t scale = subject_measure(&selectors[column].subject)->scale;
        for (size_t at = column; scale > 1 && at < table->values.count; at += columns)
            table->values.items[at] = rounded((double)table->values.items[at] / (double)scale);
    }
}
