/* The hottest functions, over the range and since the start, or beside a baseline. */
#include "core/analysis/functions.h"
#include "tui/screen/drawing/empty_state.h"
#include "tui/screen/drawing/status_line.h"
#include "tui/screen/terminal/shorten.h"

enum {
    FLAT,
    FLAT_SHARE,
    BAR,
    CUM,
    CUM_SHARE,
    FLAT_CHANGE,
    CUM_CHANGE,
    TOTAL_FLAT,
    TOTAL_CUM,
    NAME,
    COLUMN_COUNT
};

static const struct column columns[COLUMN_COUNT] = {
    [FLAT] = {"FLAT", CELL_AMOUNT, 7, .most = 10},
    [FLAT_SHARE] = {"FLAT%", CELL_PERCENT, 6, .sorts_alike = true},
    [BAR] = {"", CELL_BAR, 12, .drop_rank = 3},
    [CUM] = {"CUM", CELL_AMOUNT, 7, .most = 10},
    [CUM_SHARE] = {"CUM%", CELL_PERCENT, 6, .sorts_alike = true},
    [FLAT_CHANGE] = {"FLAT+/-", CELL_CHANGE, 8, .most = 10},
    [CUM_CHANGE] = {"CUM+/-", CELL_CHANGE, 8, .most = 10},
    [TOTAL_FLAT] = {"TOT FLAT", CELL_AMOUNT, 8, .most = 10, .drop_rank = 1},
    [TOTAL_CUM] = {"TOT CUM", CELL_AMOUNT, 8, .most = 10, .drop_rank = 2},
    [NAME] = {"FUNCTION", CELL_FUNCTION, 28, .stretch = 1},
};

struct functions {
    struct grid grid;
    function_totals totals;
    ARRAY(struct function_total) overall; /* By function. */
    int64_t matched;
    bool had_base;
};

static void close_view(void *state) {
    struct functions *functions = state;
    array_free(&functions->totals);
    array_free(&functions->overall);
}

static void add_up_overall(struct viewer *viewer, struct functions *functions, struct query query) {
    query.dataset.range = timeline_total(&viewer->timeline);
    viewer_select(viewer, &query);
    functions_total(&viewer->selection, &functions->totals);
    array_cover(&functions->overall, viewer->selection.functions.texts.count);
    array_each (total, &functions->totals)
        functions->overall.items[total->function] = *total;
}

static void add_row(struct functions *functions, const struct selection *selection,
                    const struct function_total *total) {
    union cell *cells = grid_add(&functions->grid, total->function, STYLE_PLAIN);
    cells[FLAT].number = selection_amount(selection, total->flat);
    cells[FLAT_SHARE].number = cells[BAR].number = percent(total->flat, selection->total);
    cells[CUM].number = selection_amount(selection, total->cum);
    cells[CUM_SHARE].number = percent(total->cum, selection->total);
    cells[FLAT_CHANGE].number = cells[FLAT].number - selection_amount(selection, total->base_flat);
    cells[CUM_CHANGE].number = cells[CUM].number - selection_amount(selection, total->base_cum);
    cells[NAME].text = selection_name(selection, total->function);
    if (total->function < functions->overall.count) {
        const struct function_total *overall = &functions->overall.items[total->function];
        cells[TOTAL_FLAT].number = selection_amount(selection, overall->flat);
        cells[TOTAL_CUM].number = selection_amount(selection, overall->cum);
    }
}

static void choose_columns(struct functions *functions, bool has_base, bool has_overall) {
    struct grid *grid = &functions->grid;
    if (has_base && !functions->had_base)
        grid_reset_order(grid, FLAT_CHANGE);
    functions->had_base = has_base;
    grid->is_absent[FLAT_CHANGE] = grid->is_absent[CUM_CHANGE] = !has_base;
    grid->is_absent[TOTAL_FLAT] = grid->is_absent[TOTAL_CUM] = !has_overall;
    if (grid->is_absent[grid->sort_column])
        grid_reset_order(grid, FLAT);
}

static void refresh(struct viewer *viewer, void *state) {
    struct functions *functions = state;
    const struct selection *selection = &viewer->selection;
    struct query query = viewer_query(viewer, NULL);
    bool has_overall = model_has_timeline(viewer->model) && !viewer->timeline.shows_all &&
                       !viewer->timeline.has_cursor && !query.base.model &&
                       !measure_is_state(dataset_measure(&query.dataset));
    choose_columns(functions, query.base.model, has_overall);
    functions->overall.count = 0;
    if (has_overall && !viewer_defers_slow_work(viewer))
        add_up_overall(viewer, functions, query);

    viewer_select(viewer, &query);
    functions_total(selection, &functions->totals);
    const bool *matches = viewer_matches(viewer);
    functions->matched = matches ? functions_matched_total(selection, matches) : 0;
    functions->grid.unit = selection_unit(selection);

    array_each (total, &functions->totals)
        if (!matches || matches[total->function])
            add_row(functions, selection, total);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct functions *functions = state;
    const struct selection *selection = &viewer->selection;
    size_t count = functions->grid.rows.count;
    struct pen name = pen_at(viewer->status, 0), pen = pen_at(viewer->status, 1);

    if (!count) {
        empty_state_draw(viewer, functions->grid.area);
        return;
    }
    name.x++;
    shorten_draw(&name, STYLE_STRONG,
                 selection_name(selection, view_table_function(viewer, state)));
    pen_format(&pen, STYLE_PLAIN, " %s in %zu function%s",
               selection_format(selection, selection->total).text, functions->totals.count,
               functions->totals.count == 1 ? "" : "s");
    status_line_draw_match(viewer, functions->matched, &pen);
    status_line_draw_baseline(selection, &pen);
}

static void enter(struct viewer *viewer, void *state) {
    struct grid *grid = state;
    grid_select(grid, grid->selected);
    if (grid->rows.count)
        viewer_follow(viewer, view_table_function(viewer, state), ACTION_CALLS);
}

const struct view functions_view = {
    .title = "Functions",
    .key = '3',
    .enter_hint = "callers",
    .hints = {ACTION_SORT_LEFT, ACTION_TYPES, ACTION_SEARCH, ACTION_ENTER, ACTION_LOCATE,
              ACTION_FOCUS, ACTION_HIDE, ACTION_TAG, ACTION_ALL_TIME, ACTION_MEASURE,
              ACTION_NEXT_PEAK, ACTION_EARLIER, ACTION_BASELINE, ACTION_RESET},
    .searches_functions = true,
    .has_sparkline = true,
    VIEW_STATE(struct functions, {columns, COLUMN_COUNT, FLAT}),
    .status_rows = 2,
    .has_table = true,
    .close = close_view,
    .refresh = refresh,

    .draw = draw,
    .enter = enter,
    .function = view_table_function,
};
