/* The loop: take in data and keys, refresh, lay out, draw. */
#include "tui/screen/screen.h"

#include "core/base/clock.h"
#include "tui/screen/controls/controls.h"
#include "tui/screen/drawing/footer.h"
#include "tui/screen/drawing/header.h"
#include "tui/screen/state/refresh.h"
#include "tui/screen/terminal/terminal.h"

#include <curses.h>

enum {
    /* After a refresh, wait this many times its CPU time before showing new data. That keeps an
     * idle viewer under 1% of a core however large the profile. */
    REST_PER_WORK = 125,
    SHORTEST_REST_MS = 150,
    LONGEST_REST_MS = 5000,
    POLL_MS = 250,
    SPARKLINE_LEAST_HEIGHT = 30,
    MAX_KEYS_PER_FRAME = 256,
    NOTICE_SECONDS = 8, /* Time enough to read two rows. */
};

#define DECLARE_VIEW(id, definition) extern const struct view definition;
#define LIST_VIEW(id, definition) [id] = &(definition),

EACH_VIEW(DECLARE_VIEW)
static const struct view *const views[VIEW_COUNT] = {EACH_VIEW(LIST_VIEW)};

struct loop {
    struct viewer viewer;
    unsigned changes_shown;
    size_t notices_shown;
    enum source_state state_shown;
    int64_t rests_until, last_cost;
};

static void lay_out(struct viewer *viewer) {
    const struct view *view = viewer_view(viewer);
    struct rect area = terminal_area();
    footer_layout(viewer, &area);
    header_layout(viewer, &area);
    viewer->panel.shown = 0;
    if (view->has_sparkline && model_has_timeline(viewer->model) &&
        (viewer->timeline.has_cursor || !model_has_host(viewer->model) ||
         area.height >= SPARKLINE_LEAST_HEIGHT))
        chart_panel_layout(&viewer->panel, rect_take_top(&area, 1), 1, 1);
    viewer->body = area;
    viewer->status = rect_take_bottom(&area, view->status_rows);
    if (view->layout && viewer_can_show(viewer))
        view->layout(viewer, viewer->states[viewer->view], area);
    else if (view->has_table)
        grid_layout(viewer->states[viewer->view], area);
}

static void prepare(struct viewer *viewer) {
    if (viewer->is_stale)
        viewer_refresh(viewer);
    lay_out(viewer);
}

static void draw(const struct viewer *viewer) {
    const struct view *view = viewer_view(viewer);
    erase();
    header_draw(viewer, terminal_area());
    chart_panel_draw(&viewer->panel);
    if (viewer_can_show(viewer) && view->has_table)
        grid_draw(viewer->states[viewer->view]);
    if (!viewer_can_show(viewer))
        pen_placeholder(viewer->body,
                        model_has_timeline(viewer->model)
                            ? "This file has samples, but no thread states, memory or locks: see "
                              "Functions (3), Flame (4) and Charts (9)."
                            : "This view needs a timeline, and this file has only a profile: "
                              "see Functions (3) and Flame (4).");
    else if (view->draw)
        view->draw(viewer, viewer->states[viewer->view]);
    footer_draw(viewer, terminal_area());
    refresh();
}

/* Returns whether there was any. Each key sees the effect of the one before. */
static bool take_input(struct viewer *viewer) {
    struct input input;
    int count = 0;
    for (; count < MAX_KEYS_PER_FRAME && !viewer->wants_to_quit && input_read(&input); count++) {
        bool is_dragging = input.mouse.gesture == MOUSE_DRAG && viewer->panel.is_dragging;
        if (count && !viewer->prompt.kind && !is_dragging)
            prepare(viewer);
        if (input.mouse.gesture)
            controls_mouse(viewer, &input.mouse);
        else
            controls_key(viewer, input.key);
    }
    return count;
}

static bool has_new_data(const struct loop *loop) {
    const struct viewer *viewer = &loop->viewer;
    return viewer->source->changes != loop->changes_shown &&
           (!viewer_is_held(viewer) || viewer->model->notices.count != loop->notices_shown ||
            viewer->view == VIEW_OUTPUT || viewer->view == VIEW_STATUS);
}

static bool expire_message(struct message *message) {
    bool expires = *message->text && clock_now() > message->expires;
    if (expires)
        *message->text = '\0';
    return expires;
}

/* Returns whether the rows came or went. The Status view has all notices. */
static bool update_notice_rows(struct viewer *viewer) {
    struct notice_rows *rows = &viewer->notices;
    bool was_shown = rows->is_shown;
    if (rows->announced != viewer->model->notices.count)
        rows->expires = clock_now() + NOTICE_SECONDS * SECOND;
    if (viewer->view == VIEW_STATUS)
        rows->expires = 0;
    rows->announced = viewer->model->notices.count;
    rows->is_shown = clock_now() < rows->expires;
    return rows->is_shown != was_shown;
}

static void show(struct loop *loop, bool takes_new_data) {
    struct viewer *viewer = &loop->viewer;
    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool refreshes = takes_new_data || viewer->is_stale;
    if (refreshes) {
        loop->changes_shown = viewer->source->changes;
        loop->state_shown = viewer->source->state;
        loop->notices_shown = viewer->model->notices.count;
        viewer_refresh(viewer);
    }
    lay_out(viewer);
    draw(viewer);
    if (!refreshes)
        return;
    /* One slow refresh, such as a view's first, says little about the next. */
    int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    int64_t rest = REST_PER_WORK * MIN(cost, 2 * loop->last_cost);
    loop->last_cost = cost;
    loop->rests_until =
        clock_now() + CLAMP(rest, SHORTEST_REST_MS * MILLISECOND, LONGEST_REST_MS * MILLISECOND);
}

static void run(struct loop *loop) {
    struct viewer *viewer = &loop->viewer;
    struct source *source = viewer->source;
    update_notice_rows(viewer);
    show(loop, true);
    for (bool had_input = true; !viewer->wants_to_quit && !terminal_must_end();) {
        struct pollfd fds[SOURCE_MAX_FDS];
        int timeout =
            has_new_data(loop) ? MIN(clock_timeout_ms(loop->rests_until), POLL_MS) : POLL_MS;
        terminal_wait(fds, source_poll_fds(source, fds),
                      had_input || viewer->has_deferred_work ? 0 : timeout);
        /* Keys come before new data, since they refer to what is on the screen. */
        had_input = take_input(viewer);
        source_update(source);
        if (source->generation != viewer->generation)
            viewer_reconnect(viewer);
        bool is_due = source->state != loop->state_shown ||
                      (!had_input && viewer->has_deferred_work) ||
                      (!had_input && has_new_data(loop) && clock_now() >= loop->rests_until);
        bool has_changed = update_notice_rows(viewer);
        has_changed |= expire_message(&viewer->message);
        if (!viewer->wants_to_quit && (has_changed || had_input || is_due || viewer->is_stale))
            show(loop, is_due);
    }
}

bool screen_run(struct source *source, const struct screen_start *start, struct error *error) {
    struct loop *loop = memory_zeroed(1, sizeof *loop);
    bool is_open = viewer_open(&loop->viewer, views, source, start, error) && terminal_open(error);
    if (is_open) {
        input_init();
        run(loop);
    }
    viewer_close(&loop->viewer);
    free(loop);
    source_end_command(source);
    if (is_open)
        terminal_close();
    return is_open;
}
