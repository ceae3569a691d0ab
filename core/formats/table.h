/* Samples with a column for each measure, as pprof has them. */
#pragma once

#include "core/analysis/selection.h"

struct table_row {
    struct task task;
    stack_id stack;
    function_id group; /* In the selection's functions; 0 for none. */
    tags_id tags;
    uint16_t is_base; /* Not a bool: rows are hashed, so they must have no padding. */
};

/* What keeps rows apart. All but the first include the tags. */
enum table_detail { TABLE_STACKS, TABLE_NAMES, TABLE_NAMES_AND_IDS };

struct table {
    size_t columns;
    ARRAY(struct table_row) rows;
    ARRAY(int64_t) values;
    struct map positions;
    /* Of a table made from a selection: */
    const struct measure *measures[PROFILE_MAX_MEASURES];
    size_t chosen; /* The column of the selection's own measure. */
};

/* Adds to one value of a row, which is made where it is new. */
void table_add(struct table *table, const struct table_row *row, size_t column, int64_t value);
/* All measures of what the selection shows, in whole units. With a base, only the measures that
 * both sides have, and the base's rows are negative and have no task or tags. */
void table_of_selection(struct table *table, struct selection *selection, enum table_detail detail);
void table_free(struct table *table);

static inline int64_t *table_values(const struct table *table, const struct table_row *row) {
    return table->values.items + (size_t)(row - table->rows.items) * table->columns;
}

/* The model that a row's stack belongs to. */
static inline const struct model *table_model(const struct selection *selection,
                                              const struct table_row *row) {
    return row->is_base ? selection->query.base.model : selection->query.dataset.model;
}
