/* Open descriptors against the limit, and by target, with the stacks that opened them. */
#include "core/analysis/descriptors.h"
#include "core/analysis/coverage.h"
#include "core/analysis/stack_summary.h"
#include "core/analysis/threads.h"
#include "tui/screen/drawing/empty_state.h"
#include "tui/screen/drawing/stack_pane.h"

#include <inttypes.h>
#include <stdio.h>

enum { OPEN, SHARE, GROWTH, SOCKET, TARGET, OPENER, COLUMN_COUNT };
enum { MAX_STACKS_SHOWN = 50, LEAST_HEIGHT_FOR_CHART = 14, LEAST_HEIGHT_FOR_STACKS = 8 };

static const struct column columns[COLUMN_COUNT] = {
    [OPEN] = {"OPEN", CELL_COUNT, 7},
    [SHARE] = {"%", CELL_PERCENT, 5, .drop_rank = 2, .sorts_alike = true},
    [GROWTH] = {"GROWTH", CELL_CHANGE, 7},
    [SOCKET] = {"SOCKET", CELL_TEXT, 6, .most = 12},
    [TARGET] = {"TARGET", CELL_TITLE, 24, .stretch = 2},
    [OPENER] = {"OPENED BY", CELL_FUNCTION, 16, .stretch = 1, .drop_rank = 1},
};

struct descriptors {
    struct grid grid;
    struct descriptor_summary summary;
    struct pager stacks;
    uint64_t stacks_of; /* The row that they were last shown for. */
    name_id fullest;    /* The name of the process nearest its limit, where there are several. */
    unsigned generation;
};

static void close_view(void *state) {
    struct descriptors *view = state;
    descriptors_free(&view->summary);
    pager_free(&view->stacks);
}

static bool has_tab(const struct viewer *viewer) {
    return descriptors_profile(viewer->model);
}

static void add_row(const struct viewer *viewer, struct descriptors *view,
                    const struct descriptor_group *group) {
    const struct model *model = viewer->model;
    const char *target = group->target ? model_text(model, group->target) : FRAME_NAME_UNKNOWN,
               *state = model_text(model, group->socket_state),
               *opener = stack_summary_function(model, group->stacks.items->stack, true);
    if (!viewer_shows_row(viewer, target) && !viewer_shows_row(viewer, state) &&
        !viewer_shows_row(viewer, opener))
        return;
    /* The peer has hung up, and only the program can let such a socket go. */
    bool is_abandoned = strcmp(state, "close-wait") == 0;
    union cell *cells = grid_add(&view->grid, descriptor_group_key(group),
                                 !group->figures.open ? STYLE_FAINT
                                 : is_abandoned       ? STYLE_WARNING
                                                      : STYLE_PLAIN);
    cells[OPEN].number = (double)group->figures.open;
    cells[SHARE].number = 100 * cells[OPEN].number / (double)MAX(view->summary.total.open, 1);
    cells[GROWTH].number = (double)group->figures.growth;
    cells[SOCKET].text = state;
    cells[TARGET].text = target;
    cells[OPENER].text = opener;
}

static name_id name_of_fullest(const struct viewer *viewer) {
    thread_rows rows = {0};
    if (viewer->has_several_processes && viewer->shown.fullest_pid)
        threads_alive_at(viewer->model, viewer->shown.range.to,
                         &(struct sample_filter){.pid = viewer->shown.fullest_pid}, &rows);
    name_id name = rows.count ? rows.items->task.process : NAME_NONE;
    array_free(&rows);
    return name;
}

static void refresh(struct viewer *viewer, void *state) {
    struct descriptors *view = state;
    struct sample_filter filter = viewer_filter(viewer);
    if (view->generation != viewer->generation)
        descriptors_free(&view->summary);
    view->generation = viewer->generation;
    if (has_tab(viewer))
        chart_panel_add(&viewer->panel, CHART_DESCRIPTORS);
    descriptors_summarize(&view->summary, viewer->model, viewer_growth_range(viewer), &filter,
                          view->grid.sort_column == GROWTH ? DESCRIPTORS_BY_GROWTH
                                                           : DESCRIPTORS_BY_OPEN);
    view->fullest = name_of_fullest(viewer);
    view->grid.is_absent[OPENER] = !viewer->model->host.has_probes;
    array_each (group, &view->summary.groups)
        add_row(viewer, view, group);
}

static const struct descriptor_group *selected_group(const struct descriptors *view) {
    const struct row *row = grid_selected(&view->grid);
    array_each (group, &view->summary.groups)
        if (row && descriptor_group_key(group) == row->key)
            return group;
    return NULL;
}

static void describe_stacks(const struct viewer *viewer, struct descriptors *view,
                            const struct descriptor_group *group) {
    char title[96];
    for (size_t i = 0; i < MIN(group->stacks.count, MAX_STACKS_SHOWN); i++) {
        const struct descriptor_stack *opener = &group->stacks.items[i];
        snprintf(title, sizeof title, "Stack %zu of %zu: %" PRId64 " open, %+" PRId64, i + 1,
                 group->stacks.count, opener->figures.open, opener->figures.growth);
        pager_add_heading(&view->stacks, title);
        stack_pane_add_stack(&view->stacks, viewer, opener->stack);
    }
    if (view->stacks_of != descriptor_group_key(group))
        view->stacks.top = 0;
    view->stacks_of = descriptor_group_key(group);
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct descriptors *view = state;
    const struct descriptor_group *group = selected_group(view);
    struct rect stacks = {0};
    if (viewer->panel.count && viewer->body.height >= LEAST_HEIGHT_FOR_CHART)
        chart_panel_layout(&viewer->panel,
                           rect_take_top(&area, CLAMP(viewer->body.height / 3, 7, 15) | 1), 1, 1);
    pager_clear(&view->stacks);
    if (group && viewer->model->host.has_probes && area.height >= LEAST_HEIGHT_FOR_STACKS) {
        describe_stacks(viewer, view, group);
        stacks = rect_take_bottom(
            &area, MAX(area.height - (int)view->grid.rows.count - 2, area.height / 2));
    }
    pager_layout(&view->stacks, stacks);
    grid_layout(&view->grid, area);
}

static void draw_limit(const struct viewer *viewer, const struct descriptors *view,
                       struct pen *pen) {
    enum { NEAR_PERCENT = 80 };
    const struct readings *shown = &viewer->shown;
    int64_t open = shown->values[SERIES_FDS_FULLEST], limit = shown->values[SERIES_FD_LIMIT];
    if (limit <= 0)
        return;
    double percent = 100 * (double)open / (double)limit;
    enum style style = percent >= NEAR_PERCENT ? STYLE_BAD : STYLE_PLAIN;
    if (view->fullest)
        pen_format(pen, style, "  %s %d has %" PRId64 ",", model_text(viewer->model, view->fullest),
                   shown->fullest_pid, open);
    pen_format(pen, style, "%s%.0f%% of the limit of %" PRId64, view->fullest ? " " : "  ", percent,
               limit);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct descriptors *view = state;
    if (!has_tab(viewer)) {
        pen_placeholder(viewer->body,
                        "This comes from a version of proftop that did not count descriptors.");
        return;
    }
    struct range range = history_snap(&viewer->model->history, viewer_growth_range(viewer));
    struct pen pen = pen_at(viewer->status, 0);
    pager_draw(&view->stacks);
    if (!view->grid.rows.count)
        pen_placeholder(view->grid.area,
                        empty_state_reason(viewer, NULL, "No descriptor to show."));
    pen_format(&pen, STYLE_STRONG, " %" PRId64 " open", view->summary.total.open);
    pen_format(&pen, STYLE_PLAIN, ", %+" PRId64 " in %s", view->summary.total.growth,
               units_duration(range.to - range.from).text);
    draw_limit(viewer, view, &pen);

    enum omission_cause cause =
        coverage_of_probe(viewer->model, viewer_filter(viewer).pid, "fds").cause;
    pen = pen_at(viewer->status, 1);
    if (cause)
        pen_text(&pen, STYLE_WARNING,
                 cause == OMISSION_ATTACHED
                     ? " To see who opened them, start the program with 'proftop -- COMMAND'."
                 : cause == OMISSION_TURNED_OFF
                     ? " To see who opens them, turn the fds probe on: press S."
                     : " A process runs without the probes, so its descriptors have no stacks.");
    else if (viewer->source->state == SOURCE_LIVE)
        pen_text(&pen, STYLE_FAINT, " r marks where growth counts from; J and K scroll the stacks");
}

static struct query shown_query(const struct viewer *viewer, const void *state) {
    struct query query = viewer_query(viewer, descriptors_profile(viewer->model));
    if (((const struct grid *)state)->sort_column == GROWTH && !query.base.model) {
        query.dataset.range = viewer_growth_range(viewer);
        query.as_change = true;
    }
    return query;
}

static void enter(struct viewer *viewer, void *state) {
    const struct descriptor_group *group = selected_group(state);
    if (!group)
        return;
    struct exact_tag tags[] = {{TAG_ON, model_text(viewer->model, group->target)},
                               {TAG_SOCKET, model_text(viewer->model, group->socket_state)}};
    if (viewer_jump_to_tags(viewer, VIEW_FLAME, tags, group->socket_state ? 2 : 1))
        viewer_choose_profile(viewer, descriptors_profile(viewer->model));
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct descriptors *view = state;
    if (action == ACTION_RESET || action == ACTION_BASELINE) {
        grid_reset_order(&view->grid, GROWTH);
        grid_sort(&view->grid);
    }
    return stack_pane_act(&view->stacks, action) || grid_act(&view->grid, action);
}

static bool on_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct descriptors *view = state;
    pager_mouse(&view->stacks, mouse);
    return grid_mouse(&view->grid, mouse);
}

const struct view descriptors_view = {
    .title = "Descriptors",
    .key = 'D',
    .fixed_type = "fds",
    .enter_hint = "openers",
    .hints = {ACTION_ENTER, ACTION_RESET, ACTION_SORT_LEFT, ACTION_SEARCH, ACTION_ALL_TIME,
              ACTION_EARLIER, ACTION_NEXT_PEAK, ACTION_ZOOM_IN},
    .filter_prompt = "Filter by target, state or function: ",
    .needs_host = true,
    VIEW_STATE(struct descriptors, {columns, COLUMN_COUNT, OPEN, "count"}),
    .status_rows = 2,
    .has_table = true,
    .close = close_view,
    .has_tab = has_tab,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .enter = enter,
    .act = act,
    .mouse = on_mouse,
    .query = shown_query,
};
