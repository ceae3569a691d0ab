/* Every thread, or groups of alike ones, with the stack of the selected one. */
#include "tui/screen/views/stack_pane.h"
#include "tui/screen/views/strips.h"
#include "tui/screen/views/thread_table.h"

/* With this many rows to spare, the stack is shown without being asked for. */
enum { SPARE_ROWS_FOR_STACK = 20 };

struct threads {
    struct thread_table table;
    struct pager stack;
    struct rect status;
};

static void open_view(void *state) {
    thread_table_init(&((struct threads *)state)->table, false);
}

static void close_view(void *state) {
    struct threads *threads = state;
    thread_table_free(&threads->table);
    pager_free(&threads->stack);
}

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
    if (line && (thread_table_shows_stack(viewer) || spare >= SPARE_ROWS_FOR_STACK)) {
        stack_pane_describe(&threads->stack, viewer, &table->rows, &line->row, line->count);
        stack = rect_take_bottom(&area, MAX(spare, area.height * 2 / 3));
    }
    pager_layout(&threads->stack, stack);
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
    pager_draw(&threads->stack);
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
    if (action == ACTION_ENTER) {
        thread_table_enter(&threads->table, viewer);
    } else if (action == ACTION_GROUP) {
        thread_table_regroup(&threads->table);
        viewer->is_stale = true;
    } else if (grid_act(&threads->table.grid, action)) {
        threads->stack.top = 0;
    } else {
        return stack_pane_act(&threads->stack, action);
    }
    return true;
}

static bool point(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct threads *threads = state;
    pager_point(&threads->stack, mouse);
    return grid_point(&threads->table.grid, mouse);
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
    .open = open_view,
    .close = close_view,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
    .point = point,
};
