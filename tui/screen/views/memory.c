/* Where memory goes: charts, and the sites that hold it, by size or by growth. */
#include "core/analysis/margins.h"
#include "tui/screen/controls.h"

#include <math.h>

enum { IN_USE, SHARE, MARGIN, GROWTH, OBJECTS, RATE, KIND, SITE, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [IN_USE] = {"IN USE", CELL_AMOUNT, 8},
    [SHARE] = {"%", CELL_PERCENT, 5, .luxury = 2, .is_twin = true},
    [MARGIN] = {"+/-", CELL_TEXT, 4, .is_twin = true},
    [GROWTH] = {"GROWTH", CELL_CHANGE, 9},
    [OBJECTS] = {"OBJECTS", CELL_COUNT, 8, .luxury = 1},
    [RATE] = {"ALLOC/s", CELL_AMOUNT, 8, .luxury = 1},
    [KIND] = {"KIND", CELL_TEXT, 4},
    [SITE] = {"SITE", CELL_FUNCTION, 24, .stretch = 1},
};

static const char *const kinds[] = {"heap", "mmap"};

static const struct {
    size_t column;
    const char *measure;
} questions[] = {{RATE, "alloc_space"},
                 {OBJECTS, "inuse_objects"},
                 {MARGIN, "inuse_space"},
                 {GROWTH, "inuse_space"},
                 {IN_USE, "inuse_space"}};

struct site {
    uint64_t key; /* Its kind and its function. */
    double values[COLUMN_COUNT];
};

struct memory {
    struct grid grid;
    ARRAY(struct site) sites;
    double in_use, growth;
    bool has_margins;
    struct profile variances;
    struct rect status;
};

static void close_view(void *state) {
    array_free(&((struct memory *)state)->sites);
}

/* Growth counts from the mark, which is the baseline's end or the reset; else over the range. */
static struct range growth_range(const struct viewer *viewer) {
    const struct timeline *timeline = &viewer->timeline;
    struct range range = timeline_range(timeline);
    if (steps_has(viewer, STEP_BASELINE) && viewer->baseline.to <= range.to)
        range.from = viewer->baseline.to;
    else if (timeline->is_reset && !timeline->has_cursor)
        range.from = timeline->reset_at;
    return range;
}

static struct query query_for(const struct viewer *viewer, const struct profile *profile,
                              size_t column) {
    struct query query = viewer_query(viewer, profile);
    query.base.model = NULL;
    query.grouping = GROUP_NONE;
    query.as_change = column == GROWTH;
    if (query.as_change)
        query.dataset.range = growth_range(viewer);
    return query;
}

static bool choose_measure(struct dataset *dataset, const char *name) {
    for (dataset->measure = 0; dataset->measure < dataset->profile->measure_count;
         dataset->measure++)
        if (strcmp(model_text(dataset->model, dataset_measure(dataset)->name), name) == 0)
            return true;
    return false;
}

static void add_answers(struct viewer *viewer, struct memory *memory, uint32_t kind,
                        struct map *positions) {
    const struct selection *selection = &viewer->selection;
    const struct profile *profile = viewer_profile(viewer, kinds[kind]);
    function_totals totals = {0};
    for (size_t i = 0; i < COUNT_OF(questions) && profile; i++) {
        size_t column = questions[i].column;
        struct query query = query_for(viewer, profile, column);
        bool can_wait = (column == RATE || column == OBJECTS) && column != memory->grid.sort_column;
        if (can_wait && viewer_puts_off_detail(viewer))
            continue;
        if (!choose_measure(&query.dataset, questions[i].measure))
            continue;
        if (column == MARGIN && !margins_select_variances(&query, &memory->variances))
            continue;
        memory->has_margins |= column == MARGIN;
        viewer_select(viewer, &query);
        functions_allocation_sites(selection, &totals);
        double seconds = (double)MAX(selection->covered.to - selection->covered.from, 1) / 1000;
        array_each (total, &totals) {
            uint64_t key = map_pair(kind, total->function), position = map_get(positions, key);
            if (!position) {
                array_push(&memory->sites, (struct site){key});
                map_set(positions, key, position = memory->sites.count);
            }
            memory->sites.items[position - 1].values[column] =
                column == MARGIN
                    ? margins_error(selection, total->flat)
                    : selection_amount(selection, total->flat) / (column == RATE ? seconds : 1);
        }
    }
    array_free(&totals);
}

static void add_row(const struct viewer *viewer, struct memory *memory, const struct site *site) {
    union cell *cells = grid_add(&memory->grid, site->key, STYLE_PLAIN);
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        cells[questions[i].column].number = site->values[questions[i].column];
    cells[SHARE].number = memory->in_use ? 100 * site->values[IN_USE] / memory->in_use : 0;
    cells[MARGIN].text =
        site->values[IN_USE] > 0 && margins_is_rough(site->values[IN_USE], site->values[MARGIN])
            ? grid_text(&memory->grid, "%3.0f%%", 100 * site->values[MARGIN] / site->values[IN_USE])
            : "";
    cells[KIND].text = kinds[site->key >> 32];
    cells[SITE].text = selection_name(&viewer->selection, (function_id)site->key);
}

static void refresh(struct viewer *viewer, void *state) {
    struct memory *memory = state;
    struct map positions = {0};
    bool has_probes = viewer->model->host.has_probes;
    panel_offer(&viewer->panel, has_probes ? CHART_MEMORY_USE : CHART_RESIDENT);
    if (has_probes) {
        panel_offer(&viewer->panel, CHART_ALLOCATION);
        panel_offer(&viewer->panel, CHART_RESIDENT);
    }
    memory->sites.count = 0;
    memory->has_margins = false;
    for (uint32_t kind = COUNT_OF(kinds); kind--;)
        add_answers(viewer, memory, kind, &positions);
    map_free(&positions);
    memory->in_use = memory->growth = 0;
    array_each (site, &memory->sites) {
        memory->in_use += site->values[IN_USE];
        memory->growth += site->values[GROWTH];
    }
    const bool *marks = viewer_marks(viewer);
    memory->grid.is_absent[MARGIN] = !memory->has_margins;
    grid_clear(&memory->grid);
    array_each (site, &memory->sites)
        if (!marks || marks[(function_id)site->key])
            add_row(viewer, memory, site);
    grid_sort(&memory->grid);
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    enum { CHART_WIDTH = 60 };
    struct memory *memory = state;
    int columns_wanted = MIN((int)viewer->panel.count, MAX(area.width / CHART_WIDTH, 2));
    if (area.height >= 14)
        panel_layout(viewer, rect_take_top(&area, CLAMP(area.height / 3, 7, 19) | 1),
                     columns_wanted, 1);
    memory->status = rect_take_bottom(&area, 2);
    grid_layout(&memory->grid, area);
}

/* A narrow chart has no room for these. */
static void draw_figures(const struct viewer *viewer, struct pen pen) {
    struct chart_kind kind = series_chart(viewer->model, viewer->panel.ids[0]);
    for (int i = 0; i < kind.line_count; i++) {
        double value = series_value(viewer->model, &kind.lines[i], &viewer->shown);
        pen_format(&pen, style_in_run(STYLE_LINE, i), " %s %s ", kind.lines[i].label,
                   units_format(value, "bytes").text);
    }
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct memory *memory = state;
    const char *missing = viewer_missing_probe(viewer, "heap");
    struct range range = history_snap(&viewer->model->history, growth_range(viewer));
    struct pen pen = pen_at(memory->status, 1);
    grid_draw(&memory->grid);
    draw_figures(viewer, pen_at(memory->status, 0));
    if (!memory->grid.rows.count) {
        pen_explain(memory->grid.area, missing ?: "No sampled memory to show.");
        return;
    }
    pen_format(&pen, STYLE_STRONG, " %s in use", units_format(memory->in_use, "bytes").text);
    pen_format(&pen, STYLE_PLAIN, ", %s%s in %s", memory->growth >= 0 ? "+" : "",
               units_format(memory->growth, "bytes").text,
               units_duration(range.to - range.from).text);
    if (missing)
        pen_text(&pen, STYLE_WARNING, "  The heap probe is off.");
    else if (viewer->source->state == SOURCE_LIVE)
        pen_text(&pen, STYLE_FAINT, "  r marks where growth counts from");
}

static const char *selected_kind(const struct memory *memory) {
    return kinds[grid_selected_key(&memory->grid) >> 32];
}

static struct query shown_query(const struct viewer *viewer, const void *state) {
    const struct memory *memory = state;
    return query_for(viewer, viewer_profile(viewer, selected_kind(memory)),
                     memory->grid.sort_column);
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct memory *memory = state;
    struct grid *grid = &memory->grid;
    if (action == ACTION_RESET || action == ACTION_BASELINE)
        grid_init_order(grid, GROWTH);
    if (!grid->rows.count ||
        (action != ACTION_ENTER && action != ACTION_CALLS && action != ACTION_LOCATE))
        return grid_act(grid, action);
    bool holds_nothing = !grid_cells(grid, grid_selected(grid))[IN_USE].number;
    grid_select(grid, grid->selected);
    controls_follow(viewer, view_table_function(viewer, state),
                    action == ACTION_ENTER ? ACTION_CALLS : action);
    viewer_choose_type(viewer, holds_nothing || grid->sort_column == RATE ? "allocs"
                                                                          : selected_kind(memory));
    return true;
}

const struct view memory_view = {
    .title = "Memory",
    .own_type = "heap",
    .enter_hint = "callers",
    .hints = {ACTION_SORT_LEFT, ACTION_ENTER, ACTION_RESET, ACTION_LOCATE, ACTION_SEARCH,
              ACTION_ALL_TIME, ACTION_EARLIER, ACTION_NEXT_PEAK, ACTION_NEXT_CHART, ACTION_ZOOM_IN},
    .search_prompt = "Search: ",
    .search = PATTERN_FUNCTIONS,
    .needs_timeline = true,
    .state_size = sizeof(struct memory),
    .table = &(const struct grid_plan){columns, COLUMN_COUNT, IN_USE, "bytes"},
    .close = close_view,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
    .function = view_table_function,
    .query = shown_query,
};
