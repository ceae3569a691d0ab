/* Where memory goes: charts, its parts, and the sites that hold it, by size or by growth. */
#include "core/analysis/margins.h"
#include "core/analysis/memory_sites.h"
#include "tui/screen/drawing/empty_state.h"
#include "tui/screen/drawing/memory_pane.h"

enum { IN_USE, SHARE, MARGIN, GROWTH, OBJECTS, RATE, KIND, SITE, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [IN_USE] = {"IN USE", CELL_AMOUNT, 8},
    [SHARE] = {"%", CELL_PERCENT, 5, .drop_rank = 2, .sorts_alike = true},
    [MARGIN] = {"+/-", CELL_TEXT, 4, .sorts_alike = true},
    [GROWTH] = {"GROWTH", CELL_CHANGE, 9},
    [OBJECTS] = {"OBJECTS", CELL_COUNT, 8, .drop_rank = 1},
    [RATE] = {"ALLOC/s", CELL_AMOUNT, 8, .drop_rank = 1},
    [KIND] = {"KIND", CELL_TEXT, 4, .most = 6},
    [SITE] = {"SITE", CELL_FUNCTION, 24, .stretch = 1},
};

struct memory {
    struct grid grid;
    struct memory_sites list;
    struct memory_pane pane;
    struct rect caveat; /* Below sites that come from page faults. */
};

static void close_view(void *state) {
    array_free(&((struct memory *)state)->list.sites);
}

static void add_row(const struct viewer *viewer, struct memory *memory,
                    const struct memory_site *site) {
    union cell *cells = grid_add(&memory->grid, map_pair(site->kind, site->function), STYLE_PLAIN);
    double in_use = site->figures[SITE_IN_USE], error = site->figures[SITE_ERROR];
    cells[IN_USE].number = in_use;
    cells[SHARE].number = memory->list.in_use ? 100 * in_use / memory->list.in_use : 0;
    if (in_use > 0 && margins_is_rough(in_use, error))
        cells[MARGIN].text = grid_text(&memory->grid, "%3.0f%%", 100 * error / in_use);
    cells[GROWTH].number = site->figures[SITE_GROWTH];
    cells[OBJECTS].number = site->figures[SITE_OBJECTS];
    cells[RATE].number = site->figures[SITE_RATE];
    cells[KIND].text = memory_site_churns(site, history_snap(&viewer->model->history,
                                                             timeline_range(&viewer->timeline)))
                           ? "churn"
                           : site_profiles[site->kind];
    cells[SITE].text = selection_name(&viewer->selection, site->function);
}

static void add_charts(struct viewer *viewer) {
    static const enum chart_id charts[] = {CHART_MEMORY_USE, CHART_MEMORY_LIMIT, CHART_ALLOCATION,
                                           CHART_RESIDENT,   CHART_SWAP,         CHART_HUGE_PAGES};
    if (!viewer->model->host.has_probes)
        chart_panel_add(&viewer->panel, CHART_RESIDENT);
    for (size_t i = 0; i < COUNT_OF(charts); i++)
        if (chart_applies(viewer->model, charts[i]) &&
            (charts[i] != CHART_RESIDENT || viewer->model->host.has_probes))
            chart_panel_add(&viewer->panel, (int)charts[i]);
}

static void refresh(struct viewer *viewer, void *state) {
    struct memory *memory = state;
    struct query query = viewer_query(viewer, NULL);
    add_charts(viewer);
    memory_table_fill(&memory->pane.table, viewer->model, viewer_growth_range(viewer),
                      viewer->shown.pid);
    size_t sorted = memory->grid.sort_column;
    unsigned deferrable =
        (sorted == RATE ? 0 : 1u << SITE_RATE) | (sorted == OBJECTS ? 0 : 1u << SITE_OBJECTS);
    memory_sites_list(&memory->list, &viewer->selection, &query, viewer_growth_range(viewer),
                      viewer_defers_slow_work(viewer) ? deferrable : 0);
    viewer_update_matches(viewer);
    const bool *matches = viewer_matches(viewer);
    memory->grid.is_absent[OBJECTS] = memory->list.is_by_faults;
    memory->grid.is_absent[MARGIN] = !memory->list.has_errors;
    array_each (site, &memory->list.sites)
        if (!matches || matches[site->function])
            add_row(viewer, memory, site);
}

/* In steps, so that the charts do not jump whenever a site comes or goes. */
static int rows_for_sites(const struct grid *grid) {
    enum { STEP = 4, MOST = 1000 };
    return ((int)MIN(grid->rows.count, MOST) / STEP + 1) * STEP;
}

static void layout_charts(struct viewer *viewer, struct rect area) {
    enum { CHART_WIDTH = 60, TWO_ROWS_HEIGHT = 18 };
    int count = (int)viewer->panel.count, columns = MIN(count, MAX(area.width / CHART_WIDTH, 2));
    int rows = count > columns && area.height >= TWO_ROWS_HEIGHT ? 2 : 1;
    /* A second row that is not full would leave a hole. */
    if (rows == 2 && count < 2 * columns) {
        rows = area.width / count >= CHART_WIDTH * 2 / 3 ? 1 : count;
        columns = count / rows;
    }
    chart_panel_layout(&viewer->panel, area, columns, rows);
}

/* The parts go beside the sites where there is room, else above them. The charts get the rest. */
static void layout(struct viewer *viewer, void *state, struct rect area) {
    enum { SITES_LEAST_WIDTH = 78, SITES_LEAST_HEIGHT = 8, CHARTS_LEAST_HEIGHT = 7 };
    struct memory *memory = state;
    struct memory_pane *pane = &memory->pane;
    memory->caveat =
        rect_take_bottom(&area, memory->list.is_by_faults && memory->grid.rows.count > 1);
    int charts = viewer->body.height >= 14 ? CLAMP(area.height / 3, CHARTS_LEAST_HEIGHT, 19) : 0;
    int sites = rows_for_sites(&memory->grid), left = area.height - charts;
    int width = MIN(area.width - SITES_LEAST_WIDTH - 1, MEMORY_PANE_FULL_WIDTH);
    bool is_beside = width >= MEMORY_PANE_LEAST_WIDTH && memory->grid.rows.count;
    int parts = memory_pane_fit(pane, is_beside ? width : area.width,
                                is_beside ? left : left - MIN(sites, SITES_LEAST_HEIGHT));
    if (charts) {
        charts = MAX(charts, area.height - (is_beside ? MAX(sites, parts) : sites + parts));
        layout_charts(viewer, rect_take_top(&area, (charts - 1) | 1));
    }
    pane->area = is_beside ? rect_take_left(&area, width) : rect_take_top(&area, parts);
    rect_take_left(&area, is_beside);
    grid_layout(&memory->grid, area);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct memory *memory = state;
    const char *probe = memory->list.is_by_faults ? "faults" : "heap";
    const char *missing = empty_state_missing_probe(viewer, probe);
    struct range range = history_snap(&viewer->model->history, viewer_growth_range(viewer));
    struct pen pen = pen_at(viewer->status, 0);

    memory_pane_draw(&memory->pane);
    if (!memory->grid.rows.count) {
        pen_placeholder(
            memory->grid.area,
            empty_state_reason(
                viewer, probe,
                memory->list.is_by_faults
                    ? "No new page has been touched yet. What grows from now on shows here."
                    : "No sampled memory to show."));
        return;
    }
    if (memory->caveat.height) {
        struct pen caveat = pen_at(memory->caveat, 0);
        pen_text(&caveat, STYLE_WARNING,
                 " By first touch: in a shared heap, any row may stand for another's leak.");
    }
    pen_format(&pen, STYLE_STRONG, " %s %s", units_format(memory->list.in_use, "bytes").text,
               memory->list.is_by_faults ? "gained while watched" : "in use");
    pen_format(&pen, STYLE_PLAIN, ", %s%s in %s", memory->list.growth >= 0 ? "+" : "",
               units_format(memory->list.growth, "bytes").text,
               units_duration(range.to - range.from).text);
    if (missing && memory->list.is_by_faults)
        pen_text(&pen, STYLE_WARNING, "  No stacks: perf events were refused.");
    else if (missing)
        pen_text(&pen, STYLE_WARNING, "  The heap probe is off.");
    else if (viewer->source->state == SOURCE_LIVE)
        pen_text(&pen, STYLE_FAINT, "  r marks where growth counts from");
}

static enum site_kind selected_kind(const struct grid *grid) {
    return (enum site_kind)(grid_selected_key(grid) >> 32);
}

static struct query shown_query(const struct viewer *viewer, const void *state) {
    const struct grid *grid = state;
    struct query query = viewer_query(viewer, NULL);
    struct range growth = viewer_growth_range(viewer);
    memory_sites_query(&query, selected_kind(grid), grid->sort_column == GROWTH ? &growth : NULL);
    return query;
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct grid *grid = state;
    if (action == ACTION_RESET || action == ACTION_BASELINE) {
        grid_reset_order(grid, GROWTH);
        grid_sort(grid); /* No refresh follows a key that is refused. */
    }
    if (!grid->rows.count ||
        (action != ACTION_ENTER && action != ACTION_CALLS && action != ACTION_LOCATE))
        return grid_act(grid, action);
    bool holds_nothing = !grid_cells(grid, grid_selected(grid))[IN_USE].number;
    grid_select(grid, grid->selected);
    viewer_follow(viewer, view_table_function(viewer, state),
                  action == ACTION_ENTER ? ACTION_CALLS : action);
    if (selected_kind(grid) == SITE_FAULTS) {
        struct dataset held = shown_query(viewer, state).dataset;
        viewer_choose_profile(viewer, held.profile);
        viewer->measure =
            holds_nothing || grid->sort_column == RATE ? viewer->measure : held.measure;
        return true;
    }
    viewer_choose_type(viewer, holds_nothing || grid->sort_column == RATE
                                   ? "allocs"
                                   : site_profiles[selected_kind(grid)]);
    return true;
}

const struct view memory_view = {
    .title = "Memory",
    .key = '5',
    .fixed_type = "heap",
    .enter_hint = "callers",
    .hints = {ACTION_SORT_LEFT, ACTION_ENTER, ACTION_RESET, ACTION_LOCATE, ACTION_SEARCH,
              ACTION_ALL_TIME, ACTION_EARLIER, ACTION_NEXT_PEAK, ACTION_NEXT_CHART, ACTION_ZOOM_IN},
    .searches_functions = true,
    .needs_host = true,
    VIEW_STATE(struct memory, {columns, COLUMN_COUNT, IN_USE, "bytes"}),
    .status_rows = 1,
    .has_table = true,
    .close = close_view,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
    .function = view_table_function,
    .query = shown_query,
};
