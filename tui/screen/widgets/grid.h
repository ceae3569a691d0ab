/* A table that sorts by any column, drops the least needed ones when narrow, and keeps its
 * selection on the same row as the data moves. */
#pragma once

#include "core/base/array.h"
#include "core/model/thread_state.h"
#include "tui/screen/terminal/actions.h"
#include "tui/screen/terminal/input.h"
#include "tui/screen/terminal/pen.h"

enum {
    GRID_MAX_COLUMNS = 16,
    GRID_AS_ADDED = GRID_MAX_COLUMNS, /* A sort column that leaves the rows in their order. */
};

enum cell_format {
    /* Of `text`: */
    CELL_TEXT,
    CELL_TITLE, /* Of a process; or a target, whose end tells as much as its start. */
    CELL_FUNCTION,
    /* Of `number`, where NAN is "-": */
    CELL_ID,
    CELL_COUNT,
    CELL_PERCENT,
    CELL_BAR,
    CELL_AMOUNT, /* In the table's unit. */
    CELL_CHANGE,
    CELL_DURATION, /* Milliseconds. */
    CELL_STATE,
    CELL_CUSTOM, /* Left blank for the view to draw in. */
};

struct column {
    const char *title;
    enum cell_format format;
    int width;        /* The least. */
    int most;         /* Where not 0: grows to fit its text, up to this. */
    int stretch;      /* Its share of the room that is left over. */
    int drop_rank;    /* In a narrow table the highest goes first; 0 always stays. */
    bool sorts_alike; /* It sorts as the column before it does, so the sort keys skip it. */
};

union cell {
    double number;
    const char *text;
};

struct row {
    uint64_t key;   /* The same for the same thing, from one refresh to the next. */
    uint32_t index; /* In the order of adding. */
    enum style style;
    bool is_lower_bound; /* Its duration is, and is marked so. */
    union cell sorted_by;
};

/* Set the first four fields; the rest starts zeroed. */
struct grid {
    const struct column *columns;
    size_t column_count, sort_column;
    const char *unit;          /* Of amounts and changes. A refresh may set it. */
    bool breaks_ties_as_added; /* Between equal numbers; else by key. */
    bool is_reversed, is_unfocused;
    bool is_absent[GRID_MAX_COLUMNS];

    ARRAY(struct row) rows;
    ARRAY(union cell) cells;
    ARRAY(char *) texts;
    size_t unsorted; /* So many rows at the end are in no order yet, far below the selection. */

    bool is_pinned; /* Until the user picks a row, the selection is the top one. */
    uint64_t pinned_key;
    size_t selected, top;

    struct rect area;
    int needed[GRID_MAX_COLUMNS], x[GRID_MAX_COLUMNS], width[GRID_MAX_COLUMNS];
};

/* Sorts by this column from the next refresh on, with the top row selected. */
void grid_reset_order(struct grid *grid, size_t sort_column);
void grid_free(struct grid *grid);

/* To refresh: clear, add each row, sort. */
void grid_clear(struct grid *grid);
/* Returns the row's cells, to be filled in before the next call. */
union cell *grid_add(struct grid *grid, uint64_t key, enum style style);
/* Text that lasts until the table is cleared. */
__attribute__((format(printf, 2, 3))) const char *grid_text(struct grid *grid, const char *format,
                                                            ...);
void grid_sort(struct grid *grid);

/* NULL in an empty table. */
const struct row *grid_selected(const struct grid *grid);
/* 0 in an empty table. */
uint64_t grid_selected_key(const struct grid *grid);
void grid_select(struct grid *grid, size_t position);
bool grid_act(struct grid *grid, enum action action);
/* Returns true for a click on the row that was already selected, which stands for Enter. */
bool grid_mouse(struct grid *grid, const struct mouse *mouse);

void grid_layout(struct grid *grid, struct rect area);
void grid_draw(const struct grid *grid);

static inline const union cell *grid_cells(const struct grid *grid, const struct row *row) {
    return grid->cells.items + row->index * grid->column_count;
}

static inline bool cell_is_text(enum cell_format format) {
    return format <= CELL_FUNCTION;
}

/* Whether a column's natural order is from the smallest. */
static inline bool cell_ascends(enum cell_format format) {
    return format <= CELL_ID || format == CELL_STATE;
}

enum style thread_state_style(enum thread_state state);
