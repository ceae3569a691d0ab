/* Charts, the busiest threads, the top of the flame graph and the top problem, at a glance. */
#include "core/findings/place.h"
#include "tui/screen/drawing/empty_state.h"
#include "tui/screen/drawing/thread_table.h"

enum {
    CHART_LEAST_WIDTH = 20,
    CHART_FULL_WIDTH = 40,
    TWO_CHART_ROWS_HEIGHT = 44,
    STACK_MOST_WIDTH = 80,
    PROBLEM_INDENT = 8,
    PROBLEM_LEAST_HEIGHT = 10,
    WRAPPED_PROBLEM_HEIGHT = 26,
};

/* Most programs report no pauses and never wait for a disk, so those charts come when they do. */
static void add_charts(struct viewer *viewer) {
    for (int chart = CHART_CPU; chart <= CHART_THREADS; chart++)
        chart_panel_add(&viewer->panel, chart);
    if (viewer->lifetime.values[SERIES_PAUSED])
        chart_panel_add(&viewer->panel, CHART_PAUSES);
    chart_panel_add(&viewer->panel, CHART_CPU_WAIT);
    for (enum chart_id chart = CHART_MEMORY_LIMIT; chart <= CHART_CPU_QUOTA; chart++)
        if (chart_applies(viewer->model, chart))
            chart_panel_add(&viewer->panel, (int)chart);
    chart_panel_add_custom(&viewer->panel, viewer->model);
    if (viewer->lifetime.values[SERIES_STALLED_DISK])
        chart_panel_add(&viewer->panel, CHART_DISK_WAIT);
}

static void refresh(struct viewer *viewer, void *state) {
    struct query query = viewer_query(viewer, NULL);
    add_charts(viewer);
    viewer_update_findings(viewer, false);
    thread_table_refresh(state, viewer);
    viewer_select(viewer, &query);
    icicle_show(&viewer->icicle, &viewer->selection);
}

static void layout_charts(struct viewer *viewer, struct rect *area) {
    int count = (int)viewer->panel.count;
    int columns = MAX(CLAMP(area->width / CHART_LEAST_WIDTH, 1, 4),
                      MIN(area->width / CHART_FULL_WIDTH, count));
    int rows = count > columns && area->height >= TWO_CHART_ROWS_HEIGHT ? 2 : 1;
    int height = CLAMP(area->height / (2 + rows * 2), 7, 15);
    if (area->height >= 14)
        chart_panel_layout(&viewer->panel, rect_take_top(area, rows * (height - !(height % 2))),
                           columns, rows);
}

/* The rows at the bottom that tell the top problem; none where there is none. */
static struct rect place_problem(const struct viewer *viewer, struct rect area) {
    int rows = 0;
    if (viewer->findings.problems && area.height >= PROBLEM_LEAST_HEIGHT)
        rows =
            MIN(pen_count_rows(viewer->findings.list.items->summary, area.width - PROBLEM_INDENT),
                area.height >= WRAPPED_PROBLEM_HEIGHT ? 3 : 1);
    return (struct rect){area.x, area.y + area.height - rows, area.width, rows};
}

static void draw_problem(const struct viewer *viewer) {
    struct rect area = place_problem(viewer, viewer->body);
    if (!area.height)
        return;
    const struct finding *top = viewer->findings.list.items;
    struct pen pen = pen_at(rect_take_left(&area, PROBLEM_INDENT), 0);
    pen_text(&pen, STYLE_BADGE_ALERT, " 0 why ");
    if (area.height > 1) {
        pen_wrap(area, STYLE_BAD, top->summary);
        return;
    }
    /* One row may not reach the function's place in the sentence. */
    pen = pen_at(area, 0);
    if (top->place.line.function && pen_measure(top->summary) > area.width)
        pen_format(&pen, STYLE_BAD, "%s in %s: ", finding_kind_name(top->kind),
                   place_name(viewer->model, top->place).text);
    pen_text(&pen, STYLE_BAD, top->summary);
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct thread_table *table = state;
    int problem_rows = place_problem(viewer, area).height;
    layout_charts(viewer, &area);
    int rows = (int)MIN(table->threads.groups.count, (size_t)MAX(area.height * 2 / 5 - 1, 2));
    thread_table_layout(table, viewer, rect_take_top(&area, 1 + rows));
    rect_take_top(&area, area.height > 20);
    area.height = MAX(area.height - problem_rows, 0);

    struct rect stack = {0};
    if (thread_table_shows_stack(viewer)) {
        stack = rect_take_left(&area, MIN(area.width / 2, STACK_MOST_WIDTH));
        rect_take_left(&area, 1);
    }
    thread_table_layout_stack(table, viewer, stack);
    icicle_layout(&viewer->icicle, area, true);
}

static void draw(const struct viewer *viewer, const void *state) {
    thread_table_draw(state, viewer);
    icicle_draw(&viewer->icicle, viewer_matches(viewer), false);
    if (!viewer->icicle.boxes.count)
        empty_state_draw(viewer, viewer->icicle.area);
    draw_problem(viewer);
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    if ((action == ACTION_NEXT_MATCH || action == ACTION_PREVIOUS_MATCH) &&
        viewer_matches(viewer)) {
        icicle_select_match(&viewer->icicle, viewer_matches(viewer), 0);
        viewer_jump(viewer, VIEW_FLAME);
        return true;
    }
    return action != ACTION_INVERT && thread_table_act(state, viewer, action);
}

static bool on_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    if (mouse->gesture == MOUSE_CLICK && icicle_select_at(&viewer->icicle, mouse->x, mouse->y))
        viewer_jump(viewer, VIEW_FLAME);
    return thread_table_mouse(viewer, state, mouse);
}

const struct view overview_view = {
    .title = "Overview",
    .key = '1',
    .enter_hint = "stack",
    .hints = {ACTION_TYPES, ACTION_NEXT_PEAK, ACTION_EARLIER, ACTION_ENTER, ACTION_SORT_LEFT,
              ACTION_SEARCH, ACTION_EXTEND_EARLIER, ACTION_ZOOM_IN, ACTION_ALL_TIME,
              ACTION_BASELINE, ACTION_NEXT_CHART, ACTION_IDLE, ACTION_RESET, ACTION_STATUS},
    .searches_functions = true,
    .needs_host = true,
    .has_icicle = true,
    .initial_state = &thread_table_brief,
    .state_size = sizeof(struct thread_table),
    .has_table = true,
    .close = thread_table_close,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
    .mouse = on_mouse,
};
