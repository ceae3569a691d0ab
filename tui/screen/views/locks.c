/* Contended locks by the time lost on them, with who waits now beside who holds. */
#include "core/analysis/coverage.h"
#include "core/base/clock.h"
#include "tui/screen/views/stack_pane.h"

#include <stdio.h>

enum { NAME, LOST, WAITS, AVERAGE, WAITERS, HOLDER, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [NAME] = {"LOCK", CELL_FUNCTION, 20, .most = 48},
    [LOST] = {"LOST", CELL_AMOUNT, 7},
    [WAITS] = {"WAITS", CELL_COUNT, 7},
    [AVERAGE] = {"AVERAGE", CELL_AMOUNT, 8, .luxury = 1},
    [WAITERS] = {"WAITERS", CELL_COUNT, 8},
    [HOLDER] = {"HOLDER", CELL_TEXT, 16, .stretch = 1},
};

struct lock {
    name_id name;
    int64_t lost, waits, waiters;
    const struct thread_row *blocked; /* One of the waiters that knows the holder. */
};

struct locks {
    struct grid grid;
    struct tally tallies[2]; /* Of time and of waits. */
    thread_rows threads;
    ARRAY(struct lock) all;
    struct map positions;
    struct pager waiters, holder;
};

static void close_view(void *state) {
    struct locks *locks = state;
    tally_free(&locks->tallies[0]);
    tally_free(&locks->tallies[1]);
    array_free(&locks->threads);
    array_free(&locks->all);
    map_free(&locks->positions);
    pager_free(&locks->waiters);
    pager_free(&locks->holder);
}

static struct lock *lock_named(struct locks *locks, name_id name) {
    if (!map_get(&locks->positions, name)) {
        array_push(&locks->all, (struct lock){name});
        map_set(&locks->positions, name, locks->all.count);
    }
    return &locks->all.items[map_get(&locks->positions, name) - 1];
}

static void add_history(const struct viewer *viewer, struct locks *locks, bool counts_waits) {
    const struct model *model = viewer->model;
    struct tally *tally = &locks->tallies[counts_waits];
    tally_update(tally, model,
                 &(struct tally_key){{.track = TRACK_LOCKS, .uses_count = counts_waits, .scale = 1},
                                     timeline_range(&viewer->timeline),
                                     viewer_filter(viewer)});
    array_each (sample, &tally->rows) {
        struct lock *lock =
            lock_named(locks, names_find(&model->names, model_leaf_name(model, sample->stack)));
        int64_t *sum = counts_waits ? &lock->waits : &lock->lost;
        *sum = wrapping_add(*sum, sample->value);
    }
}

static bool waits_for_lock(const struct viewer *viewer, const struct thread_row *row) {
    struct sample_filter filter = viewer_filter(viewer);
    return row->state == STATE_LOCK && sample_filter_admits(&filter, viewer->model, &row->task);
}

static const struct thread_row *holder_of(const struct locks *locks, const struct lock *lock) {
    return lock->blocked
               ? threads_find(&locks->threads, lock->blocked->task.pid, lock->blocked->blocked_by)
               : NULL;
}

static void add_row(const struct viewer *viewer, struct locks *locks, const struct lock *lock) {
    const struct thread_row *holder = holder_of(locks, lock);
    union cell *cells = grid_add(&locks->grid, lock->name, STYLE_PLAIN);
    cells[NAME].text = lock->name ? model_text(viewer->model, lock->name) : FRAME_NAME_UNKNOWN;
    cells[LOST].number = (double)lock->lost;
    cells[WAITS].number = (double)lock->waits;
    if (lock->waits)
        cells[AVERAGE].number = (double)lock->lost / (double)lock->waits;
    cells[WAITERS].number = (double)lock->waiters;
    if (lock->blocked)
        cells[HOLDER].text =
            grid_text(&locks->grid, "%s %d",
                      holder ? model_text(viewer->model, holder->task.thread) : "thread",
                      lock->blocked->blocked_by);
}

static void refresh(struct viewer *viewer, void *state) {
    struct locks *locks = state;
    const struct pattern *filter = &viewer->patterns[PATTERN_LOCKS];
    struct range range = history_snap(&viewer->model->history, timeline_range(&viewer->timeline));
    locks->all.count = 0;
    map_clear(&locks->positions);
    add_history(viewer, locks, false);
    add_history(viewer, locks, true);
    threads_alive_at(viewer->model, range.to, &(struct sample_filter){0}, &locks->threads);
    array_each (row, &locks->threads) {
        if (!waits_for_lock(viewer, row))
            continue;
        /* A wait is booked when it ends, which in a deadlock is never. */
        struct lock *lock = lock_named(locks, row->lock);
        int64_t so_far = range.to - CLAMP(row->since, range.from, range.to);
        lock->lost = wrapping_add(lock->lost, rounded((double)so_far * MILLISECOND));
        lock->waits = wrapping_add(lock->waits, 1);
        lock->waiters++;
        lock->blocked = row->blocked_by ? row : lock->blocked;
    }
    grid_clear(&locks->grid);
    array_each (lock, &locks->all)
        if (!pattern_is_set(filter) ||
            pattern_matches(filter, model_text(viewer->model, lock->name)))
            add_row(viewer, locks, lock);
    grid_sort(&locks->grid);
}

static void describe_waiters(const struct viewer *viewer, struct locks *locks,
                             const struct lock *lock) {
    const struct model *model = viewer->model;
    int64_t end = timeline_range(&viewer->timeline).to;
    pager_add_heading(&locks->waiters, lock->waiters ? "Waiting now" : "Nobody waits now");
    array_each (row, &locks->threads) {
        if (!waits_for_lock(viewer, row) || row->lock != lock->name)
            continue;
        char lead[128];
        snprintf(lead, sizeof lead, " %.32s %d %6s ", model_text(model, row->task.thread),
                 row->task.tid, units_duration(end - CLAMP(row->since, 0, end)).text);
        pager_add(&locks->waiters,
                  (struct pager_line){lead, stack_pane_place(model, row->stack, true),
                                      .is_function = true});
    }
}

static void describe_holder(const struct viewer *viewer, struct locks *locks,
                            const struct thread_row *holder) {
    struct buffer title = {0};
    buffer_format(&title, "Held by %s %d: %s", model_text(viewer->model, holder->task.thread),
                  holder->task.tid, thread_state_name(holder->state));
    pager_add_heading(&locks->holder, title.items);
    stack_pane_add_stack(&locks->holder, viewer, holder->stack);
    array_free(&title);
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
    const struct lock *lock = lock_named(locks, (name_id)row->key);
    const struct thread_row *holder = holder_of(locks, lock);
    describe_waiters(viewer, locks, lock);
    if (holder)
        describe_holder(viewer, locks, holder);
    grid_layout(&locks->grid, rect_take_top(&area, MIN((int)MAX(locks->grid.rows.count, 4) + 2,
                                                       area.height / 2)));
    pager_layout(&locks->waiters, rect_take_left(&area, area.width / 2));
    pager_layout(&locks->holder, area);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct locks *locks = state;
    const char *missing = viewer_missing_probe(viewer, "locks");
    struct rect body = viewer->body;
    grid_draw(&locks->grid);
    pager_draw(&locks->waiters);
    pager_draw(&locks->holder);
    if (!locks->grid.rows.count)
        pen_explain(body, missing ?: "No lock was contended in this range.");
    else if (lacks_past_waits(viewer))
        pen_wrap(rect_take_bottom(&body, 2), STYLE_WARNING,
                 " Only the waits going on now are counted: past ones need the probe for locks.");
}

static struct query shown_query(const struct viewer *viewer, const void *state) {
    return viewer_query(viewer, viewer_profile(viewer, "mutex"));
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct locks *locks = state;
    if (action != ACTION_ENTER)
        return stack_pane_act(&locks->holder, action) || grid_act(&locks->grid, action);
    viewer_jump(viewer, VIEW_FLAME);
    viewer_choose_type(viewer, "mutex");
    viewer_say(viewer, STYLE_PLAIN, "Where locks were held while others waited, for all locks.");
    return true;
}

static bool point(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct locks *locks = state;
    pager_point(&locks->waiters, mouse);
    pager_point(&locks->holder, mouse);
    return grid_point(&locks->grid, mouse);
}

const struct view locks_view = {
    .title = "Locks",
    .own_type = "mutex",
    .enter_hint = "holders",
    .hints = {ACTION_ENTER, ACTION_SORT_LEFT, ACTION_SEARCH, ACTION_ALL_TIME, ACTION_EARLIER,
              ACTION_RESET},
    .search_prompt = "Filter: ",
    .search = PATTERN_LOCKS,
    .needs_timeline = true,
    .has_ribbon = true,
    .state_size = sizeof(struct locks),
    .table = &(const struct grid_plan){columns, COLUMN_COUNT, LOST, "nanoseconds"},
    .close = close_view,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
    .point = point,
    .query = shown_query,
};
