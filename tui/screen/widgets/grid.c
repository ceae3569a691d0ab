#include "tui/screen/widgets/grid.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { TALLEST_PAGE = 1000, ROWS_PER_SAMPLE = 64 };

void grid_clear(struct grid *grid) {
    array_each (text, &grid->texts)
        free(*text);
    grid->rows.count = grid->cells.count = grid->texts.count = grid->unsorted = 0;
}

void grid_free(struct grid *grid) {
    grid_clear(grid);
    array_free(&grid->rows);
    array_free(&grid->cells);
    array_free(&grid->texts);
}

union cell *grid_add(struct grid *grid, uint64_t key, enum style style) {
    struct row row = {key, (uint32_t)grid->rows.count, style};
    array_push(&grid->rows, row);
    array_reserve(&grid->cells, grid->column_count);
    union cell *cells = grid->cells.items + grid->cells.count;
    grid->cells.count += grid->column_count;
    for (size_t i = 0; i < grid->column_count; i++)
        cells[i] = cell_is_text(grid->columns[i].format) ? (union cell){.text = ""}
                                                         : (union cell){.number = NAN};
    return cells;
}

const char *grid_text(struct grid *grid, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    array_push(&grid->texts, memory_copy_text(text));
    return array_last(&grid->texts);
}

static int compare_rows(const void *left, const void *right, void *context) {
    const struct row *a = left, *b = right;
    const struct grid *grid = context;
    if (!cell_is_text(grid->columns[grid->sort_column].format))
        return ORDER(a->sorted_by.number, b->sorted_by.number)
                   ?: grid->breaks_ties_as_added ? ORDER(a->index, b->index)
                                                 : ORDER(a->key, b->key);
    int order = strcasecmp(a->sorted_by.text, b->sorted_by.text);
    return (grid->is_reversed ? -order : order) ?: ORDER(a->key, b->key);
}

/* Moves to the front the rows that come first, some pages of them. Returns their number. */
static size_t gather_first_rows(struct grid *grid) {
    ARRAY(struct row) samples = {0};
    struct row *rows = grid->rows.items;
    size_t gathered = 0, bound = 4 * TALLEST_PAGE / ROWS_PER_SAMPLE;
    if (grid->rows.count <= 2 * bound * ROWS_PER_SAMPLE)
        return grid->rows.count;
    for (size_t i = 0; i < grid->rows.count; i += ROWS_PER_SAMPLE)
        array_push(&samples, rows[i]);
    qsort_r(samples.items, samples.count, sizeof *rows, compare_rows, grid);
    for (size_t i = 0; i < grid->rows.count; i++)
        if (compare_rows(&rows[i], &samples.items[bound], grid) <= 0) {
            struct row first = rows[i];
            rows[i] = rows[gathered];
            rows[gathered++] = first;
        }
    array_free(&samples);
    return gathered;
}

static void sort_rest(struct grid *grid) {
    if (grid->unsorted)
        qsort_r(grid->rows.items + grid->rows.count - grid->unsorted, grid->unsorted,
                sizeof(struct row), compare_rows, grid);
    grid->unsorted = 0;
}

static bool is_near_unsorted(const struct grid *grid) {
    return grid->unsorted && grid->selected + TALLEST_PAGE > grid->rows.count - grid->unsorted;
}

static bool is_sortable(const struct grid *grid, size_t column) {
    enum cell_format format = grid->columns[column].format;
    return !grid->is_absent[column] && format != CELL_BAR && format != CELL_CUSTOM;
}

static size_t next_sortable(const struct grid *grid, size_t step) {
    size_t column = grid->sort_column;
    do
        column = (column + step) % grid->column_count;
    while ((!is_sortable(grid, column) || grid->columns[column].sorts_alike) &&
           column != grid->sort_column);
    return column;
}

static void find_selection(struct grid *grid) {
    grid->selected =
        grid->is_pinned && grid->rows.count ? MIN(grid->selected, grid->rows.count - 1) : 0;
    for (size_t i = 0; i < grid->rows.count && grid->is_pinned; i++)
        if (grid->rows.items[i].key == grid->pinned_key)
            grid->selected = i;
}

static void sort_rows(struct grid *grid) {
    if (!is_sortable(grid, grid->sort_column))
        grid->sort_column = next_sortable(grid, grid->column_count - 1);
    enum cell_format format = grid->columns[grid->sort_column].format;
    double sign = cell_ascends(format) != grid->is_reversed ? 1 : -1;
    array_each (row, &grid->rows) {
        row->sorted_by = grid_cells(grid, row)[grid->sort_column];
        if (!cell_is_text(format))
            row->sorted_by.number =
                isnan(row->sorted_by.number) ? INFINITY : sign * row->sorted_by.number;
    }
    size_t first = gather_first_rows(grid);
    grid->unsorted = grid->rows.count - first;
    if (first)
        qsort_r(grid->rows.items, first, sizeof(struct row), compare_rows, grid);
}

void grid_reset_order(struct grid *grid, size_t sort_column) {
    sort_rest(grid);
    grid->sort_column = sort_column;
    grid->is_reversed = grid->is_pinned = false;
}

void grid_sort(struct grid *grid) {
    if (grid->sort_column != GRID_AS_ADDED)
        sort_rows(grid);
    find_selection(grid);
    if (is_near_unsorted(grid)) {
        sort_rest(grid);
        find_selection(grid);
    }
}

const struct row *grid_selected(const struct grid *grid) {
    return grid->selected < grid->rows.count ? &grid->rows.items[grid->selected] : NULL;
}

uint64_t grid_selected_key(const struct grid *grid) {
    const struct row *row = grid_selected(grid);
    return row ? row->key : 0;
}

void grid_select(struct grid *grid, size_t position) {
    if (!grid->rows.count)
        return;
    grid->selected = MIN(position, grid->rows.count - 1);
    if (is_near_unsorted(grid))
        sort_rest(grid);
    grid->pinned_key = grid->rows.items[grid->selected].key;
    grid->is_pinned = true;
}

static void move_by(struct grid *grid, int rows) {
    grid_select(grid, (size_t)MAX((int64_t)grid->selected + rows, 0));
}

static void sort_by(struct grid *grid, size_t column) {
    grid->is_reversed = column == grid->sort_column && !grid->is_reversed;
    grid->sort_column = column;
    grid_sort(grid);
}

bool grid_act(struct grid *grid, enum action action) {
    int rows = action_rows(action, MAX(grid->area.height - 2, 1), INT32_MAX);
    size_t count = MAX(grid->rows.count, 1);
    switch (action) {
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        grid_select(grid, (grid->selected + (action == ACTION_NEXT_MATCH ? 1 : count - 1)) % count);
        return true;
    case ACTION_SORT_LEFT:
    case ACTION_SORT_RIGHT:
        sort_by(grid,
                next_sortable(grid, action == ACTION_SORT_RIGHT ? 1 : grid->column_count - 1));
        return true;
    case ACTION_REVERSE:
    case ACTION_INVERT:
        sort_by(grid, grid->sort_column);
        return true;
    default:
        if (rows)
            move_by(grid, rows);
        return rows;
    }
}

bool grid_mouse(struct grid *grid, const struct mouse *mouse) {
    if (!rect_holds(grid->area, mouse->x, mouse->y))
        return false;
    if (mouse_scroll(mouse))
        move_by(grid, mouse_scroll(mouse));
    if (mouse->gesture != MOUSE_CLICK)
        return false;
    if (mouse->y == grid->area.y) {
        for (size_t i = 0; i < grid->column_count; i++)
            if (grid->width[i] && mouse->x >= grid->x[i] &&
                mouse->x <= grid->x[i] + grid->width[i] && is_sortable(grid, i))
                sort_by(grid, i);
        return false;
    }
    size_t position = grid->top + (size_t)(mouse->y - grid->area.y - 1);
    bool was_selected = grid->is_pinned && position == grid->selected;
    if (position < grid->rows.count)
        grid_select(grid, position);
    return was_selected && grid->rows.count;
}
