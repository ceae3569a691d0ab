/* The loop: take in data and keys, refresh, lay out, draw. */
#include "tui/screen/screen.h"

#include "core/base/clock.h"
#include "tui/screen/controls.h"
#include "tui/screen/footer.h"
#include "tui/screen/header.h"
#include "tui/screen/terminal.h"

#include <curses.h>

enum {
    /* New data is shown only after this many times what the last showing cost, which keeps an idle
     * viewer under 1% of a core however large the profile. */
    REST_PER_WORK = 125,
    SHORTEST_REST_MS = 150,
    LONGEST_REST_MS = 5000,
    POLL_MS = 250,
    RIBBON_LEAST_HEIGHT = 30,
    MAX_KEYS_PER_FRAME = 256,
};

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
    if (view->has_ribbon && model_has_timeline(viewer->model) &&
        (viewer->timeline.has_cursor || area.height >= RIBBON_LEAST_HEIGHT))
        panel_layout(viewer, rect_take_top(&area, 1), 1, 1);
    viewer->body = area;
    if (view->layout && viewer_can_show(viewer))
        view->layout(viewer, viewer->states[viewer->view], area);
}

static void prepare(struct viewer *viewer) {
    if (viewer->is_stale)
        viewer_refresh(viewer);
    lay_out(viewer);
}

static void draw(const struct viewer *viewer) {
    erase();
    header_draw(viewer, terminal_area());
    panel_draw(viewer);
    if (viewer_can_show(viewer))
        viewer_view(viewer)->draw(viewer, viewer->states[viewer->view]);
    else
        pen_explain(viewer->body, "This view needs a timeline, and this file has only a profile: "
                                  "see Functions (3) and Flame (4).");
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
            controls_point(viewer, &input.mouse);
        else
            controls_key(viewer, input.key);
    }
    return count;
}

static bool has_news(const struct loop *loop) {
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

static void show(struct loop *loop, bool takes_news) {
    struct viewer *viewer = &loop->viewer;
    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool refreshes = takes_news || viewer->is_stale;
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
    /* One dear refresh, such as a view's first, says little about the next. */
    int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    int64_t rest = REST_PER_WORK * MIN(cost, 2 * loop->last_cost);
    loop->last_cost = cost;
    loop->rests_until =
        clock_now() + CLAMP(rest, SHORTEST_REST_MS * MILLISECOND, LONGEST_REST_MS * MILLISECOND);
}

static void run(struct loop *loop) {
    struct viewer *viewer = &loop->viewer;
    struct source *source = viewer->source;
    show(loop, true);
    for (bool had_input = true; !viewer->wants_to_quit && !terminal_must_end();) {
        struct pollfd fds[SOURCE_MAX_FDS];
        int timeout = has_news(loop) ? MIN(clock_timeout_ms(loop->rests_until), POLL_MS) : POLL_MS;
        terminal_wait(fds, source_poll_fds(source, fds),
                      had_input || viewer->owes_detail ? 0 : timeout);
        /* Keys come first: they are about the screen as it is. */
        had_input = take_input(viewer);
        source_update(source);
        if (source->generation != viewer->generation)
            viewer_reconnect(viewer);
        bool is_due = source->state != loop->state_shown || (!had_input && viewer->owes_detail) ||
                      (!had_input && has_news(loop) && clock_now() >= loop->rests_until);
        if (!viewer->wants_to_quit &&
            (expire_message(&viewer->message) || had_input || is_due || viewer->is_stale))
            show(loop, is_due);
    }
}

bool screen_run(struct source *source, const struct screen_start *start, struct error *error) {
    struct loop *loop = memory_zeroed(1, sizeof *loop);
    bool is_open = viewer_open(&loop->viewer, source, start, error) && terminal_open(error);
    if (is_open) {
        input_init();
        run(loop);
    }
    viewer_close(&loop->viewer);
    free(loop);
    if (source->command_is_running)
        source_end_command(source);
    if (is_open)
        terminal_close();
    return is_open;
}
