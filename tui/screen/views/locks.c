/* Contended locks by the time lost on them, with who waits beside who holds. */
#include "core/analysis/locks.h"
#include "core/analysis/coverage.h"
#include "core/analysis/stack_summary.h"
#include "tui/screen/drawing/empty_state.h"
#include "tui/screen/drawing/share_pane.h"
#include "tui/screen/drawing/stack_pane.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { NAME, LOST, IDLE, WAITS, AVERAGE, WAITERS, HOLDER, USUAL_HOLDER, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [NAME] = {"LOCK", CELL_FUNCTION, 12, .most = 36},
    [LOST] = {"LOST", CELL_AMOUNT, 6},
    [IDLE] = {"IDLE", CELL_AMOUNT, 6},
    [WAITS] = {"WAITS", CELL_COUNT, 6, .drop_rank = 1},
    [AVERAGE] = {"AVERAGE", CELL_AMOUNT, 7, .drop_rank = 3},
    [WAITERS] = {"WAITERS", CELL_COUNT, 7},
    [HOLDER] = {"HOLDER", CELL_TEXT, 6, .most = 24, .drop_rank = 2},
    [USUAL_HOLDER] = {"USUAL HOLDER", CELL_TEXT, 24, .stretch = 1},
};

/* The present takes at most this part of a pane, which leaves the rest to the range. */
enum { PRESENT_DIVISOR = 2, MIN_TABLE_ROWS = 2 };

struct locks {
    struct grid grid;
    struct lock_summaries summaries;
    struct pager waiters, holders;
    struct rect note;
};

static void close_view(void *state) {
    struct locks *locks = state;
    locks_free(&locks->summaries);
    pager_free(&locks->waiters);
    pager_free(&locks->holders);
}

static const char *usual_holder(const struct model *model, struct locks *locks, name_id key) {
    struct stack_share_list holders = stack_shares_of(&locks->summaries.holder_stacks, key);
    struct stack_share usual = stack_shares_usual(model, holders);
    if (usual.value <= 0)
        return "";
    const char *thread = model_text(model, usual.task.thread);
    return grid_text(&locks->grid, "%.0f%% %s%s%s%s",
                     100 * (double)usual.value / (double)MAX(holders.total, 1),
                     stack_summary_function(model, usual.stack, true), *thread ? " (" : "", thread,
                     *thread ? ")" : "");
}

static void add_row(const struct viewer *viewer, struct locks *locks,
                    const struct lock_summary *lock) {
    const struct thread_row *holder = lock->holder;
    union cell *cells =
        grid_add(&locks->grid, lock->key, lock->is_idle ? STYLE_FAINT : STYLE_PLAIN);
    cells[NAME].text = lock->name;
    cells[lock->is_idle ? IDLE : LOST].number = (double)lock->lost_ns;
    locks->grid.is_absent[IDLE] &= !lock->is_idle;
    cells[WAITS].number = lock->waits ? (double)lock->waits : NAN;
    cells[AVERAGE].number = (double)lock->lost_ns / cells[WAITS].number;
    cells[WAITERS].number = (double)lock->waiters;
    if (lock->holder_tid)
        cells[HOLDER].text = grid_text(
            &locks->grid, "%s %d",
            holder ? model_text(viewer->model, holder->task.thread) : "thread", lock->holder_tid);
    cells[USUAL_HOLDER].text = usual_holder(viewer->model, locks, lock->key);
}

static void refresh(struct viewer *viewer, void *state) {
    struct locks *locks = state;
    struct sample_filter filter = viewer_filter(viewer);
    locks_summarize(&locks->summaries, viewer->model, timeline_range(&viewer->timeline), &filter);
    locks->grid.is_absent[IDLE] = true;
    array_each (lock, &locks->summaries.locks)
        if (viewer_shows_row(viewer, lock->name))
            add_row(viewer, locks, lock);
}

static const struct lock_summary *selected_lock(const struct locks *locks) {
    const struct row *row = grid_selected(&locks->grid);
    return row ? locks_find(&locks->summaries, (name_id)row->key) : NULL;
}

static void add_waiter(const struct viewer *viewer, struct pager *pager,
                       const struct thread_row *row) {
    int64_t end = timeline_range(&viewer->timeline).to;
    char lead[128];
    snprintf(lead, sizeof lead, " %.32s %d %s%s ", model_text(viewer->model, row->task.thread),
             row->task.tid, row->began_earlier ? ">" : "",
             units_duration(end - CLAMP(row->since, 0, end)).text);
    pager_add(pager,
              (struct pager_line){lead, stack_summary_function(viewer->model, row->stack, true),
                                  .is_function = true});
}

static void describe_waiters(const struct viewer *viewer, struct locks *locks,
                             const struct lock_summary *lock, int rows) {
    struct pager *pager = &locks->waiters;
    int64_t room = MAX(rows / PRESENT_DIVISOR - 1, 1), shown = 0;
    room -= lock->waiters > room && room > 1;
    pager_add_heading(pager, lock->waiters ? "Waiting now" : "Nobody waits now");
    array_each (waiter, &locks->summaries.waiting)
        if (waiter->key == lock->key && shown++ < room)
            add_waiter(viewer, pager, waiter->row);
    if (shown > room) {
        char rest[64];
        snprintf(rest, sizeof rest, "and %" PRId64 " more", shown - room);
        pager_add(pager, (struct pager_line){" ", rest, NULL, STYLE_FAINT});
    }
    struct stack_share_list stacks = stack_shares_of(&locks->summaries.waiter_stacks, lock->key);
    if (stacks.count)
        pager_add_heading(pager, "Waiters in this range");
    share_pane_add(pager, viewer, stacks, rows - (int)pager->lines.count);
}

static void describe_holders(const struct viewer *viewer, struct locks *locks,
                             const struct lock_summary *lock, struct rect area) {
    struct pager *pager = &locks->holders;
    const struct thread_row *holder = lock->holder;
    struct stack_share_list stacks = stack_shares_of(&locks->summaries.holder_stacks, lock->key);
    if (holder) {
        char title[NAME_MAX_BYTES + 64];
        snprintf(title, sizeof title, "Held by %s %d: %s",
                 model_text(viewer->model, holder->task.thread), holder->task.tid,
                 thread_state_name(holder->state));
        pager_add_heading(pager, title);
        share_pane_add_stack(pager, viewer, holder->stack, area.height / PRESENT_DIVISOR - 1);
    }
    pager_add_heading(pager, "Holders in this range");
    share_pane_add(pager, viewer, stacks, area.height - (int)pager->lines.count);
    if (!stacks.count)
        pager_add_wrapped(pager, STYLE_FAINT,
                          "None was seen. Semaphores, barriers, futexes and Rust's locks do not "
                          "record who holds them.",
                          area.width - 1);
}

/* NULL where the probes time the waits. */
static const char *note_on_probes(const struct viewer *viewer) {
    const struct model *model = viewer->model;
    if (!omission_is_total(coverage_of_probe(model, viewer_filter(viewer).pid, "locks")))
        return NULL;
    return waits_are_tagged(model) && !omission_is_total(coverage_of_probe(model, 0, "offcpu"))
               ? " Without the probe for locks, times are sampled and waits are not counted."
               : " Only the waits going on now are counted: past ones need the probe for locks.";
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct locks *locks = state;
    const struct lock_summary *lock = selected_lock(locks);
    pager_clear(&locks->waiters);
    pager_clear(&locks->holders);
    locks->note = rect_take_bottom(&area, lock && note_on_probes(viewer));
    if (!lock) {
        grid_layout(&locks->grid, area);
        return;
    }
    int table_rows = (int)MAX(locks->grid.rows.count, MIN_TABLE_ROWS) + 1;
    grid_layout(&locks->grid, rect_take_top(&area, MIN(table_rows, area.height / 2)));
    struct rect left = rect_take_left(&area, area.width / 2);
    describe_waiters(viewer, locks, lock, left.height);
    describe_holders(viewer, locks, lock, area);
    pager_layout(&locks->waiters, left);
    pager_layout(&locks->holders, area);
}

static const char *why_empty(const struct viewer *viewer, const struct locks *locks) {
    if (locks->summaries.locks.count)
        return "No lock's name passes the filter. Esc takes it off.";
    if (!note_on_probes(viewer) || !waits_are_tagged(viewer->model))
        return empty_state_reason(viewer, "locks", "No lock was contended in this range.");
    return empty_state_reason(viewer, "offcpu",
                              "No thread was seen waiting for a lock in this range. Without the "
                              "probe for locks, brief waits can be missed.");
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct locks *locks = state;
    pager_draw(&locks->waiters);
    pager_draw(&locks->holders);
    if (!locks->grid.rows.count)
        pen_placeholder(viewer->body, why_empty(viewer, locks));
    else if (locks->note.height)
        pen_wrap(locks->note, STYLE_WARNING, note_on_probes(viewer));
}

static struct query shown_query(const struct viewer *viewer, const void *state) {
    return viewer_query(viewer, viewer_profile(viewer, "mutex"));
}

static void enter(struct viewer *viewer, void *state) {
    const struct lock_summary *lock = selected_lock(state);
    if (!lock)
        return;
    if (!lock->has_tag) {
        viewer_jump(viewer, VIEW_FLAME);
        viewer_choose_type(viewer, "mutex");
        viewer_say(viewer, STYLE_PLAIN,
                   "These samples do not name their lock, so this is all locks.");
        return;
    }
    bool has_holders = lock->evidence == LOCK_CHARGED;
    struct exact_tag on = {TAG_ON, model_text(viewer->model, lock->key)};
    if (!viewer_jump_to_tags(viewer, VIEW_FLAME, &on, 1))
        return;
    viewer_choose_type(viewer, has_holders                    ? "mutex"
                               : lock->evidence == LOCK_TIMED ? "block"
                                                              : "offcpu");
    viewer_say(viewer, STYLE_PLAIN, "%s",
               has_holders ? "Where it was held while others waited."
                           : "Where threads waited for it.");
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct locks *locks = state;
    if (grid_act(&locks->grid, action)) {
        locks->waiters.top = locks->holders.top = 0;
        return true;
    }
    stack_pane_act(&locks->waiters, action);
    return stack_pane_act(&locks->holders, action);
}

static bool on_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct locks *locks = state;
    pager_mouse(&locks->waiters, mouse);
    pager_mouse(&locks->holders, mouse);
    return grid_mouse(&locks->grid, mouse);
}

const struct view locks_view = {
    .title = "Locks",
    .key = '6',
    .fixed_type = "mutex",
    .enter_hint = "open",
    .hints = {ACTION_ENTER, ACTION_SORT_LEFT, ACTION_SEARCH, ACTION_ALL_TIME, ACTION_EARLIER,
              ACTION_RESET},
    .filter_prompt = "Filter: ",
    .needs_host = true,
    .has_sparkline = true,
    VIEW_STATE(struct locks,
               {columns, COLUMN_COUNT, LOST, "nanoseconds", .breaks_ties_as_added = true}),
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
