/* Contended locks by the time lost on them, with who waits now beside who holds. */
#include "core/analysis/locks.h"
#include "core/analysis/coverage.h"
#include "core/analysis/stack_summary.h"
#include "tui/screen/drawing/empty_state.h"
#include "tui/screen/drawing/stack_pane.h"

#include <stdio.h>

enum { NAME, LOST, WAITS, AVERAGE, WAITERS, HOLDER, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [NAME] = {"LOCK", CELL_FUNCTION, 20, .most = 48},
    [LOST] = {"LOST", CELL_AMOUNT, 7},
    [WAITS] = {"WAITS", CELL_COUNT, 7},
    [AVERAGE] = {"AVERAGE", CELL_AMOUNT, 8, .drop_rank = 1},
    [WAITERS] = {"WAITERS", CELL_COUNT, 8},
    [HOLDER] = {"HOLDER", CELL_TEXT, 16, .stretch = 1},
};

struct locks {
    struct grid grid;
    struct lock_summaries summaries;
    struct pager waiters, holder;
};

static void close_view(void *state) {
    struct locks *locks = state;
    locks_free(&locks->summaries);
    pager_free(&locks->waiters);
    pager_free(&locks->holder);
}

static void add_row(const struct viewer *viewer, struct locks *locks,
                    const struct lock_summary *lock) {
    const struct thread_row *holder = lock->holder;
    union cell *cells = grid_add(&locks->grid, lock->name, STYLE_PLAIN);
    cells[NAME].text = lock->name ? model_text(viewer->model, lock->name) : FRAME_NAME_UNKNOWN;
    cells[LOST].number = (double)lock->lost_ns;
    cells[WAITS].number = (double)lock->waits;
    if (lock->waits)
        cells[AVERAGE].number = (double)lock->lost_ns / (double)lock->waits;
    cells[WAITERS].number = (double)lock->waiters;
    if (lock->holder_tid)
        cells[HOLDER].text = grid_text(
            &locks->grid, "%s %d",
            holder ? model_text(viewer->model, holder->task.thread) : "thread", lock->holder_tid);
}

static void refresh(struct viewer *viewer, void *state) {
    struct locks *locks = state;
    struct sample_filter filter = viewer_filter(viewer);
    locks_summarize(&locks->summaries, viewer->model, timeline_range(&viewer->timeline), &filter);
    array_each (lock, &locks->summaries.locks)
        if (viewer_shows_row(viewer, model_text(viewer->model, lock->name)))
            add_row(viewer, locks, lock);
}

static void describe_waiters(const struct viewer *viewer, struct locks *locks,
                             const struct lock_summary *lock) {
    const struct model *model = viewer->model;
    int64_t end = timeline_range(&viewer->timeline).to;
    pager_add_heading(&locks->waiters, lock->waiters ? "Waiting now" : "Nobody waits now");
    array_each (row, &locks->summaries.waiting) {
        if (row->lock != lock->name)
            continue;
        char lead[128];
        snprintf(lead, sizeof lead, " %.32s %d %6s ", model_text(model, row->task.thread),
                 row->task.tid, units_duration(end - CLAMP(row->since, 0, end)).text);
        pager_add(&locks->waiters,
                  (struct pager_line){lead, stack_summary_function(model, row->stack, true),
                                      .is_function = true});
    }
}

static void describe_holder(const struct viewer *viewer, struct locks *locks,
                            const struct thread_row *holder) {
    char title[NAME_MAX_BYTES + 64];
    snprintf(title, sizeof title, "Held by %s %d: %s",
             model_text(viewer->model, holder->task.thread), holder->task.tid,
             thread_state_name(holder->state));
    pager_add_heading(&locks->holder, title);
    stack_pane_add_stack(&locks->holder, viewer, holder->stack);
}

static bool lacks_past_waits(const struct viewer *viewer) {
    return omission_is_total(coverage_of_probe(viewer->model, viewer_filter(viewer).pid, "locks"));
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct locks *locks = state;
    const struct row *row = grid_selected(&locks->grid);
    pager_clear(&locks->waiters);
    pager_clear(&locks->holder);
    rect_take_bottom(&area, lacks_past_waits(viewer) && row ? 2 : 0);
    if (!row) {
        grid_layout(&locks->grid, area);
        return;
    }
    const struct lock_summary *lock = locks_find(&locks->summaries, (name_id)row->key);
    describe_waiters(viewer, locks, lock);
    if (lock->holder)
        describe_holder(viewer, locks, lock->holder);
    grid_layout(&locks->grid, rect_take_top(&area, MIN((int)MAX(locks->grid.rows.count, 4) + 2,
                                                       area.height / 2)));
    pager_layout(&locks->waiters, rect_take_left(&area, area.width / 2));
    pager_layout(&locks->holder, area);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct locks *locks = state;
    struct rect body = viewer->body;

    pager_draw(&locks->waiters);
    pager_draw(&locks->holder);
    if (!locks->grid.rows.count)
        pen_placeholder(
            body, empty_state_reason(viewer, "locks", "No lock was contended in this range."));
    else if (lacks_past_waits(viewer))
        pen_wrap(rect_take_bottom(&body, 2), STYLE_WARNING,
                 " Only the waits going on now are counted: past ones need the probe for locks.");
}

static struct query shown_query(const struct viewer *viewer, const void *state) {
    return viewer_query(viewer, viewer_profile(viewer, "mutex"));
}

static void enter(struct viewer *viewer, void *state) {
    viewer_jump(viewer, VIEW_FLAME);
    viewer_choose_type(viewer, "mutex");
    viewer_say(viewer, STYLE_PLAIN, "Where locks were held while others waited, for all locks.");
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    return stack_pane_act(&((struct locks *)state)->holder, action) || grid_act(state, action);
}

static bool on_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct locks *locks = state;
    pager_mouse(&locks->waiters, mouse);
    pager_mouse(&locks->holder, mouse);
    return grid_mouse(&locks->grid, mouse);
}

const struct view locks_view = {
    .title = "Locks",
    .key = '6',
    .fixed_type = "mutex",
    .enter_hint = "holders",
    .hints = {ACTION_ENTER, ACTION_SORT_LEFT, ACTION_SEARCH, ACTION_ALL_TIME, ACTION_EARLIER,
              ACTION_RESET},
    .filter_prompt = "Filter: ",
    .needs_host = true,
    .has_sparkline = true,
    VIEW_STATE(struct locks, {columns, COLUMN_COUNT, LOST, "nanoseconds"}),
    .has_table = true,
    .close = close_view,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .enter = enter,
    .act = act,
    .mouse = on_mouse,
    .query = shown_query,
};
