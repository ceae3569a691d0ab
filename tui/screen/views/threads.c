/* Every thread, or groups of alike ones, with the stack of the selected one. */
#include "tui/screen/views/strips.h"
#include "tui/screen/views/thread_table.h"

/* With this many rows to spare, the stack is shown without being asked for. */
enum { SPARE_ROWS_FOR_STACK = 20 };

struct threads {
    struct thread_table table;
    struct rect status;
};

static void refresh(struct viewer *viewer, void *state) {
    thread_table_refresh(&((struct threads *)state)->table, viewer);
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct threads *threads = state;
    struct thread_table *table = &threads->table;
    const struct thread_line *line = thread_table_selected(table);
    threads->status = rect_take_bottom(&area, 2);
    int spare = area.height - 2 - (int)table->lines.count;
    struct rect stack = {0};
    if (line && (thread_table_shows_stack(viewer) || spare >= SPARE_ROWS_FOR_STACK))
        stack = rect_take_bottom(&area, MAX(spare, area.height * 2 / 3));
    thread_table_layout_stack(table, viewer, stack);
    thread_table_layout(table, viewer, area);
}

static void draw_census(const struct thread_table *table, struct pen pen) {
    static const char *const groupings[] = {
        [THREADS_BY_STACK] = "stack", [THREADS_BY_CREATOR] = "creator", [THREADS_BY_NAME] = "name"};
    size_t counts[STATE_COUNT] = {0};
    array_each (row, &table->rows)
        counts[row->state]++;
    size_t alive = table->rows.count - counts[STATE_ENDED];
    pen_format(&pen, STYLE_STRONG, " %zu thread%s", alive, alive == 1 ? "" : "s");
    if (table->grouping != THREADS_APART)
        pen_format(&pen, STYLE_ACCENT, " grouped by %s", groupings[table->grouping]);
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        if (counts[state])
            pen_format(&pen, thread_state_style(state), "  %zu %s", counts[state],
                       thread_state_name(state));
}

/* A narrow table has dropped these columns. */
static void draw_counters(const struct thread_line *line, struct pen *pen) {
    pen_format(pen, STYLE_PLAIN, " %s switches, %s faults",
               units_format((double)line->row.switches, "count").text,
               units_format((double)line->row.faults, "count").text);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct threads *threads = state;
    const struct thread_line *line = thread_table_selected(&threads->table);
    struct pen pen = pen_at(threads->status, 1);
    thread_table_draw(&threads->table, viewer);
    draw_census(&threads->table, pen_at(threads->status, 0));
    if (line)
        draw_counters(line, &pen);
    else
        pen_explain(threads->table.grid.area, "No thread to show.");
    if (threads->table.strips.count)
        strips_draw_legend(&pen);
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct threads *threads = state;
    if (action != ACTION_GROUP)
        return thread_table_act(&threads->table, viewer, action);
    thread_table_regroup(&threads->table);
    viewer->is_stale = true;
    return true;
}

const struct view threads_view = {
    .title = "Threads",
    .enter_hint = "stack",
    .hints = {ACTION_ENTER, ACTION_GROUP, ACTION_SORT_LEFT, ACTION_SEARCH, ACTION_IDLE,
              ACTION_EARLIER, ACTION_NEXT_PEAK, ACTION_ZOOM_IN, ACTION_ALL_TIME},
    .search_prompt = "Filter by name, state or function: ",
    .search = PATTERN_THREADS,
    .needs_timeline = true,
    .has_ribbon = true,
    .state_size = sizeof(struct threads),
    .table = &thread_table_plan,
    .close = thread_table_close,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
    .point = thread_table_point,
};
