/* One function: who calls it, what it calls, and which of its lines are hot. */
#include "core/analysis/function_lines.h"
#include "core/analysis/functions.h"
#include "core/analysis/source_text.h"
#include "core/base/text.h"
#include "tui/screen/drawing/status_line.h"

#include <inttypes.h>

enum { MAX_LINES_LISTED = 200, MAX_NAME_ROWS = 3 };
enum pane { PANE_CALLERS, PANE_CALLEES, PANE_LINES, PANE_COUNT, PANE_TITLE = PANE_COUNT };

enum { VALUE, SHARE, CHANGE, BAR, NAME, NEIGHBOUR_COLUMNS };

#define NEIGHBOUR_COLUMNS_TITLED(title)                                                  \
    {                                                                                    \
        [VALUE] = {"CUM", CELL_AMOUNT, 7, .most = 10}, [SHARE] = {"%", CELL_PERCENT, 5}, \
        [CHANGE] = {"+/-", CELL_CHANGE, 7, .most = 10},                                  \
        [BAR] = {"", CELL_BAR, 10, .drop_rank = 1},                                      \
        [NAME] = {title, CELL_FUNCTION, 24, .stretch = 1},                               \
    }

static const struct column caller_columns[NEIGHBOUR_COLUMNS] = NEIGHBOUR_COLUMNS_TITLED("CALLERS");
static const struct column callee_columns[NEIGHBOUR_COLUMNS] = NEIGHBOUR_COLUMNS_TITLED("CALLEES");

enum { LINE_CUM, LINE_SHARE, LINE_FLAT, LINE_PLACE, LINE_TEXT, LINE_COLUMNS };

static const struct column line_columns[LINE_COLUMNS] = {
    [LINE_CUM] = {"CUM", CELL_AMOUNT, 7, .most = 10},
    [LINE_SHARE] = {"%", CELL_PERCENT, 5},
    [LINE_FLAT] = {"FLAT", CELL_AMOUNT, 7, .most = 10},
    [LINE_PLACE] = {"LINE", CELL_TEXT, 8, .most = 32},
    [LINE_TEXT] = {"SOURCE", CELL_TEXT, 10, .stretch = 1},
};

struct calls {
    struct function_total total;
    struct grid grids[PANE_COUNT];
    enum pane pane;
    struct source_text source;
    struct rect name, values;
};

static void close_view(void *state) {
    struct calls *calls = state;
    for (enum pane pane = 0; pane < PANE_COUNT; pane++)
        grid_free(&calls->grids[pane]);
    source_text_free(&calls->source);
}

static void list_neighbours(const struct calls *calls, const struct selection *selection,
                            struct grid *grid, const function_totals *totals) {
    grid->is_absent[CHANGE] = !selection->query.base.model;
    array_each (total, totals) {
        union cell *cells = grid_add(grid, total->function, STYLE_PLAIN);
        cells[VALUE].number = selection_amount(selection, total->cum);
        cells[SHARE].number = cells[BAR].number = percent(total->cum, calls->total.cum);
        cells[CHANGE].number = cells[VALUE].number - selection_amount(selection, total->base_cum);
        cells[NAME].text = selection_name(selection, total->function);
    }
}

static void list_lines(struct calls *calls, const struct selection *selection) {
    struct grid *grid = &calls->grids[PANE_LINES];
    line_totals totals = {0};
    function_lines_list(selection, calls->total.function, &totals);
    totals.count = MIN(totals.count, MAX_LINES_LISTED);
    array_each (total, &totals) {
        const char *path = model_text(selection->query.dataset.model, total->file);
        char text[256];
        source_text_line(&calls->source, path, total->line, text, sizeof text);
        union cell *cells = grid_add(grid, map_pair(total->file, total->line), STYLE_PLAIN);
        cells[LINE_CUM].number = selection_amount(selection, total->cum);
        cells[LINE_SHARE].number = percent(total->cum, calls->total.cum);
        cells[LINE_FLAT].number = selection_amount(selection, total->flat);
        cells[LINE_PLACE].text = grid_text(grid, "%s:%" PRIu32, text_basename(path), total->line);
        cells[LINE_TEXT].text = grid_text(grid, "%s", text);
    }
    array_free(&totals);
}

static void refresh(struct viewer *viewer, void *state) {
    struct calls *calls = state;
    const struct selection *selection = &viewer->selection;
    struct query query = viewer_query(viewer, NULL);
    bool is_new = calls->total.function != viewer->function;
    function_totals neighbours[NEIGHBOUR_KINDS] = {0};
    viewer_select(viewer, &query);
    calls->total = functions_around(selection, viewer->function, neighbours);
    calls->pane = is_new ? PANE_TITLE : calls->pane;
    for (enum pane pane = 0; pane < PANE_COUNT; pane++) {
        struct grid *grid = &calls->grids[pane];
        grid_clear(grid);
        grid->is_pinned &= !is_new;
        grid->unit = selection_unit(selection);
        if (pane == PANE_LINES)
            list_lines(calls, selection);
        else
            list_neighbours(calls, selection, grid,
                            &neighbours[pane == PANE_CALLERS ? CALLERS : CALLEES]);
        grid_sort(grid);
    }
    array_free(&neighbours[CALLERS]);
    array_free(&neighbours[CALLEES]);
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct calls *calls = state;
    struct grid *grids = calls->grids;
    const char *name = selection_name(&viewer->selection, viewer->function);
    calls->name = rect_take_top(&area, MIN(pen_count_rows(name, area.width - 1), MAX_NAME_ROWS));
    calls->values = rect_take_top(&area, 1);
    size_t neighbours = MAX(grids[PANE_CALLERS].rows.count, grids[PANE_CALLEES].rows.count);
    int left_by_lines = area.height - 1 - (int)MAX(grids[PANE_LINES].rows.count, 1);
    struct rect top =
        rect_take_top(&area, MIN((int)MAX(neighbours, 3) + 2, MAX(left_by_lines, area.height / 2)));
    grid_layout(&grids[PANE_CALLERS], rect_take_left(&top, top.width / 2));
    rect_take_left(&top, 1);
    grid_layout(&grids[PANE_CALLEES], top);
    grid_layout(&grids[PANE_LINES], area);
    for (enum pane pane = 0; pane < PANE_COUNT; pane++)
        grids[pane].is_unfocused = pane != calls->pane;
}

static void draw(const struct viewer *viewer, const void *state) {
    static const char *const nothing[PANE_COUNT] = {
        "none", "none", "No line numbers: they need debug information (-g)."};
    const struct calls *calls = state;
    const struct selection *selection = &viewer->selection;
    struct rect name = calls->name;
    struct pen pen = pen_at(rect_take_left(&name, 1), 0);
    enum style style = calls->pane == PANE_TITLE ? STYLE_SELECTED : STYLE_STRONG;
    pen_text(&pen, style, calls->pane == PANE_TITLE ? ">" : " ");
    pen_wrap(name, style, selection_name(selection, viewer->function));
    pen = pen_at(calls->values, 0);
    status_line_draw_share(selection, "cum", calls->total.cum, &pen);
    status_line_draw_share(selection, "flat", calls->total.flat, &pen);
    status_line_draw_change(selection, calls->total.cum, calls->total.base_cum, &pen);
    if (calls->pane == PANE_TITLE)
        pen_right(&pen, STYLE_FAINT, "Enter: flame graph ");
    for (enum pane pane = 0; pane < PANE_COUNT; pane++) {
        const struct grid *grid = &calls->grids[pane];
        grid_draw(grid);
        pen = pen_at(grid->area, 1);
        if (!grid->rows.count)
            pen_format(&pen, STYLE_FAINT, " %s",
                       calls->total.cum ? nothing[pane] : "no samples in this range");
    }
}

static function_id selected_function(const struct viewer *viewer, const void *state) {
    const struct calls *calls = state;
    const struct row *row =
        calls->pane < PANE_LINES ? grid_selected(&calls->grids[calls->pane]) : NULL;
    return row ? (function_id)row->key : viewer->function;
}

/* Goes round the title and the panes that have rows. */
static void next_pane(struct calls *calls, unsigned step) {
    do
        calls->pane = (calls->pane + step) % (PANE_COUNT + 1);
    while (calls->pane != PANE_TITLE && !calls->grids[calls->pane].rows.count);
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct calls *calls = state;
    struct grid *grid = calls->pane == PANE_TITLE ? NULL : &calls->grids[calls->pane];
    bool is_at_top = grid && grid->selected == 0;
    bool is_at_end = !grid || (grid->selected + 1 >= grid->rows.count && calls->pane != PANE_LINES);
    function_id function = selected_function(viewer, state);
    if (action == ACTION_ENTER)
        viewer_follow(viewer, function,
                      function == viewer->function ? ACTION_LOCATE : ACTION_CALLS);
    else if (action == ACTION_RIGHT || (action == ACTION_DOWN && is_at_end))
        next_pane(calls, 1);
    else if (action == ACTION_LEFT || (action == ACTION_UP && is_at_top))
        next_pane(calls, PANE_COUNT);
    else
        return grid && grid_act(grid, action);
    return true;
}

static bool on_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct calls *calls = state;
    for (enum pane pane = 0; pane <= PANE_TITLE; pane++) {
        bool was_focused = calls->pane == pane;
        if (!rect_holds(pane == PANE_TITLE ? calls->name : calls->grids[pane].area, mouse->x,
                        mouse->y))
            continue;
        if (mouse->gesture == MOUSE_CLICK)
            calls->pane = pane;
        return (pane == PANE_TITLE ? mouse->gesture == MOUSE_CLICK
                                   : grid_mouse(&calls->grids[pane], mouse)) &&
               was_focused;
    }
    return false;
}

const struct view calls_view = {
    .title = "Callers",
    .enter_hint = "follow",
    .hints = {ACTION_ENTER, ACTION_BACK, ACTION_LOCATE, ACTION_NEXT_TYPE, ACTION_FOCUS, ACTION_HIDE,
              ACTION_SORT_LEFT, ACTION_ALL_TIME},
    .has_sparkline = true,
    VIEW_STATE(struct calls, .grids = {[PANE_CALLERS] = {caller_columns, NEIGHBOUR_COLUMNS, VALUE},
                                       [PANE_CALLEES] = {callee_columns, NEIGHBOUR_COLUMNS, VALUE},
                                       [PANE_LINES] = {line_columns, LINE_COLUMNS, LINE_CUM}}),
    .close = close_view,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
    .mouse = on_mouse,
    .function = selected_function,
};
