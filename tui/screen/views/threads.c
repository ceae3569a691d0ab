/* Every thread, or groups of alike ones, with the stack of the selected one. */
#include "tui/screen/drawing/history_bars.h"
#include "tui/screen/drawing/thread_table.h"

/* With this many rows to spare, the stack is shown without being asked for. */
enum { SPARE_ROWS_FOR_STACK = 20 };

static void refresh(struct viewer *viewer, void *state) {
    thread_table_refresh(state, viewer);
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct thread_table *table = state;
    const struct thread_group *group = thread_table_selected(table);
    int spare = area.height - 2 - (int)table->threads.groups.count;
    struct rect stack = {0};
    if (group && (thread_table_shows_stack(viewer) || spare >= SPARE_ROWS_FOR_STACK))
        stack = rect_take_bottom(&area, MAX(spare, area.height * 2 / 3));
    thread_table_layout_stack(table, viewer, stack);
    thread_table_layout(table, viewer, area);
}

static void draw_state_counts(const struct thread_table *table, struct pen pen) {
    static const char *const groupings[] = {
        [THREADS_BY_STACK] = "stack", [THREADS_BY_CREATOR] = "creator", [THREADS_BY_NAME] = "name"};
    const size_t *counts = table->threads.state_counts;
    size_t alive = table->threads.rows.count - counts[STATE_ENDED];
    pen_format(&pen, STYLE_STRONG, " %zu thread%s", alive, alive == 1 ? "" : "s");
    if (table->grouping != THREADS_APART)
        pen_format(&pen, STYLE_ACCENT, " grouped by %s", groupings[table->grouping]);
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        if (counts[state])
            pen_format(&pen, thread_state_style(state), "  %zu %s", counts[state],
                       thread_state_name(state));
}

/* A narrow table has dropped these columns. */
static void draw_counters(const struct thread_group *group, struct pen *pen) {
    pen_format(pen, STYLE_PLAIN, " %s switches, %s faults",
               units_format((double)group->row.switches, "count").text,
               units_format((double)group->row.faults, "count").text);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct thread_table *table = state;
    const struct thread_group *group = thread_table_selected(table);
    struct pen pen = pen_at(viewer->status, 1);
    thread_table_draw(table, viewer);
    draw_state_counts(table, pen_at(viewer->status, 0));
    if (group)
        draw_counters(group, &pen);
    else
        pen_placeholder(table->grid.area, "No thread to show.");
    if (table->history.count)
        history_bars_draw_legend(&pen);
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    if (action != ACTION_GROUP)
        return thread_table_act(state, viewer, action);
    thread_table_regroup(state);
    viewer->is_stale = true;
    return true;
}

const struct view threads_view = {
    .title = "Threads",
    .key = '2',
    .enter_hint = "stack",
    .hints = {ACTION_ENTER, ACTION_GROUP, ACTION_SORT_LEFT, ACTION_SEARCH, ACTION_IDLE,
              ACTION_EARLIER, ACTION_NEXT_PEAK, ACTION_ZOOM_IN, ACTION_ALL_TIME},
    .filter_prompt = "Filter by name, state, target or function: ",
    .needs_host = true,
    .has_sparkline = true,
    .initial_state = &thread_table_full,
    .state_size = sizeof(struct thread_table),
    .status_rows = 2,
    .has_table = true,
    .close = thread_table_close,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
    .mouse = thread_table_mouse,
};
