/* Where memory goes: charts, and the sites that hold it, by size or by growth. */
#include "core/analysis/margins.h"
#include "core/analysis/memory_sites.h"
#include "tui/screen/drawing/empty_state.h"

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
};

static void close_view(void *state) {
    array_free(&((struct memory *)state)->list.sites);
}

/* Growth counts from the baseline's end or the reset, where there is one; else over the range. */
static struct range growth_range(const struct viewer *viewer) {
    const struct timeline *timeline = &viewer->timeline;
    struct range range = timeline_range(timeline);
    if (viewer_has(viewer, CHOICE_BASELINE) && viewer->baseline.to <= range.to)
        range.from = viewer->baseline.to;
    else if (timeline->is_reset && !timeline->has_cursor)
        range.from = timeline->reset_at;
    return range;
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

static void refresh(struct viewer *viewer, void *state) {
    struct memory *memory = state;
    struct query query = viewer_query(viewer, NULL);
    bool has_probes = viewer->model->host.has_probes;
    chart_panel_add(&viewer->panel, has_probes ? CHART_MEMORY_USE : CHART_RESIDENT);
    if (has_probes) {
        chart_panel_add(&viewer->panel, CHART_ALLOCATION);
        chart_panel_add(&viewer->panel, CHART_RESIDENT);
    }
    size_t sorted = memory->grid.sort_column;
    unsigned deferrable =
        (sorted == RATE ? 0 : 1u << SITE_RATE) | (sorted == OBJECTS ? 0 : 1u << SITE_OBJECTS);
    memory_sites_list(&memory->list, &viewer->selection, &query, growth_range(viewer),
                      viewer_defers_slow_work(viewer) ? deferrable : 0);
    viewer_update_matches(viewer);
    const bool *matches = viewer_matches(viewer);
    memory->grid.is_absent[OBJECTS] = memory->list.is_by_faults;
    memory->grid.is_absent[MARGIN] = !memory->list.has_errors;
    array_each (site, &memory->list.sites)
        if (!matches || matches[site->function])
            add_row(viewer, memory, site);
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    enum { CHART_WIDTH = 60 };
    int columns_wanted = MIN((int)viewer->panel.count, MAX(area.width / CHART_WIDTH, 2));
    if (viewer->body.height >= 14)
        chart_panel_layout(&viewer->panel,
                           rect_take_top(&area, CLAMP(viewer->body.height / 3, 7, 19) | 1),
                           columns_wanted, 1);
    grid_layout(state, area);
}

/* A narrow chart has no room for these. */
static void draw_figures(const struct viewer *viewer, struct pen pen) {
    struct chart_kind kind = chart_kind_of(viewer->model, viewer->panel.ids[0]);
    for (int i = 0; i < kind.line_count; i++) {
        double value = chart_line_value(viewer->model, &kind.lines[i], &viewer->shown);
        pen_format(&pen, style_in_run(STYLE_LINE, i), " %s %s ", kind.lines[i].label,
                   units_format(value, "bytes").text);
    }
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct memory *memory = state;
    const char *probe = memory->list.is_by_faults ? "faults" : "heap";
    const char *missing = empty_state_missing_probe(viewer, probe);
    struct range range = history_snap(&viewer->model->history, growth_range(viewer));
    struct pen pen = pen_at(viewer->status, 1);

    draw_figures(viewer, pen_at(viewer->status, 0));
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
    struct range growth = growth_range(viewer);
    memory_sites_query(&query, selected_kind(grid), grid->sort_column == GROWTH ? &growth : NULL);
    return query;
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct grid *grid = state;
    if (action == ACTION_RESET || action == ACTION_BASELINE)
        grid_reset_order(grid, GROWTH);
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
    .status_rows = 2,
    .has_table = true,
    .close = close_view,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
    .function = view_table_function,
    .query = shown_query,
};
