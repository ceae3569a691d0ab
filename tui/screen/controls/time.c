/* The keys and gestures that move through time. */
#include "core/analysis/peaks.h"
#include "tui/screen/controls/handlers.h"

static void drop_cursor(struct viewer *viewer) {
    timeline_drop_cursor(&viewer->timeline);
    viewer->panel.next_peak = 0;
    viewer_set(viewer, CHOICE_CURSOR, viewer->timeline.has_cursor);
}

static void toggle_pause(struct viewer *viewer, enum action action) {
    struct timeline *timeline = &viewer->timeline;
    timeline->is_paused = !timeline_is_held(timeline) && viewer->source->state == SOURCE_LIVE;
    drop_cursor(viewer);
}

static void go_live(struct viewer *viewer, enum action action) {
    viewer->timeline.is_paused = false;
    viewer->timeline.zoom = 0;
    drop_cursor(viewer);
}

static void choose_window(struct viewer *viewer, enum action action) {
    struct timeline *timeline = &viewer->timeline;
    if (action == ACTION_WINDOW)
        timeline_next_window(timeline);
    else
        timeline->shows_all = !timeline->shows_all || timeline->has_cursor;
    timeline->zoom = 0;
    drop_cursor(viewer);
}

static void reset(struct viewer *viewer, enum action action) {
    struct timeline *timeline = &viewer->timeline;
    if (action == ACTION_RESET && viewer->source->state != SOURCE_LIVE) {
        viewer_say(viewer, STYLE_PLAIN, "No more data will come, so there is nothing to reset.");
        return;
    }
    timeline->is_reset = action == ACTION_RESET;
    timeline->reset_at = history_end(timeline->history);
    if (timeline->is_reset)
        viewer_say(viewer, STYLE_PLAIN, "Reset: counting from now. R undoes it.");
    go_live(viewer, action);
}

static void step(struct viewer *viewer, enum action action) {
    bool is_later =
        action == ACTION_LATER || action == ACTION_EXTEND_LATER || action == ACTION_RIGHT;
    timeline_step(&viewer->timeline, is_later ? 1 : -1,
                  action == ACTION_EXTEND_EARLIER || action == ACTION_EXTEND_LATER);
    viewer_set(viewer, CHOICE_CURSOR, viewer->timeline.has_cursor);
}

static void extend(struct viewer *viewer, enum action action) {
    struct timeline *timeline = &viewer->timeline;
    if (!timeline->has_cursor)
        timeline_step(timeline, -1, false);
    timeline->is_extending = !timeline->is_extending && timeline->has_cursor;
    if (timeline->is_extending)
        viewer_say(viewer, STYLE_PLAIN, "Move the cursor to stretch the range; v ends it.");
    viewer_set(viewer, CHOICE_CURSOR, viewer->timeline.has_cursor);
}

static void zoom(struct viewer *viewer, enum action action) {
    timeline_zoom(&viewer->timeline, action == ACTION_ZOOM_IN ? 1 : -1);
    viewer->is_stale = true;
}

static void find_peak(struct viewer *viewer, enum action action) {
    struct timeline *timeline = &viewer->timeline;
    const struct chart_panel *panel = &viewer->panel;
    int chart = panel->chosen < panel->count ? panel->ids[panel->chosen] : panel->sparkline;
    const char *title = chart_kind_of(viewer->model, chart).title;
    size_t rank =
        action == ACTION_NEXT_PEAK ? viewer->panel.next_peak : MAX(viewer->panel.next_peak, 2) - 2;
    peaks found = {0};
    struct sample_filter filter = viewer_filter(viewer);
    peaks_find(viewer->model, chart, timeline_total(timeline), &filter, &found);
    size_t count = found.count;
    if (!count) {
        viewer_say(viewer, STYLE_PLAIN, "No peak stands out in %s. C chooses another chart.",
                   title);
        return;
    }
    viewer->panel.next_peak = rank % count + 1;
    timeline_select(timeline, found.items[rank % count].range, false);
    array_free(&found);
    viewer_set(viewer, CHOICE_CURSOR, viewer->timeline.has_cursor);
    viewer_say(viewer, STYLE_PLAIN, "%s: peak %zu of %zu by height. p next, P previous, Esc back.",
               title, viewer->panel.next_peak, count);
}

static void next_chart(struct viewer *viewer, enum action action) {
    viewer->panel.chosen = (viewer->panel.chosen + 1) % MAX(viewer->panel.count, 1);
    viewer->panel.next_peak = 0;
}

static void mark_baseline(struct viewer *viewer, enum action action) {
    viewer->baseline = history_snap(&viewer->model->history, timeline_range(&viewer->timeline));
    viewer_set(viewer, CHOICE_BASELINE, true);
    viewer_say(viewer, STYLE_PLAIN, "Baseline marked: other ranges now show what grew and shrank.");
}

action_handler *const time_handlers[ACTION_COUNT] = {
    [ACTION_PAUSE] = toggle_pause,
    [ACTION_LIVE] = go_live,
    [ACTION_ALL_TIME] = choose_window,
    [ACTION_WINDOW] = choose_window,
    [ACTION_RESET] = reset,
    [ACTION_UNRESET] = reset,
    [ACTION_LEFT] = step,
    [ACTION_RIGHT] = step,
    [ACTION_EARLIER] = step,
    [ACTION_LATER] = step,
    [ACTION_EXTEND_EARLIER] = step,
    [ACTION_EXTEND_LATER] = step,
    [ACTION_EXTEND] = extend,
    [ACTION_ZOOM_IN] = zoom,
    [ACTION_ZOOM_OUT] = zoom,
    [ACTION_NEXT_PEAK] = find_peak,
    [ACTION_PREVIOUS_PEAK] = find_peak,
    [ACTION_NEXT_CHART] = next_chart,
    [ACTION_BASELINE] = mark_baseline,
};

static void move_cursor(struct viewer *viewer, int x, bool extends) {
    const struct chart *chart = &viewer->panel.charts.items[viewer->panel.dragged];
    struct timeline *timeline = &viewer->timeline;
    timeline_select(timeline, chart_time_at(chart, timeline->axis, x), extends);
    viewer_set(viewer, CHOICE_CURSOR, viewer->timeline.has_cursor);
}

bool time_mouse(struct viewer *viewer, const struct mouse *mouse) {
    struct chart_panel *panel = &viewer->panel;
    if (panel->is_dragging && panel->dragged < panel->shown &&
        (mouse->gesture == MOUSE_DRAG || mouse->gesture == MOUSE_RELEASE)) {
        move_cursor(viewer, mouse->x, true);
        panel->is_dragging = mouse->gesture == MOUSE_DRAG;
        return true;
    }
    for (size_t i = 0; i < panel->shown; i++) {
        const struct chart *chart = &panel->charts.items[i];
        if (!rect_holds(chart->area, mouse->x, mouse->y))
            continue;
        if (mouse_scroll(mouse)) {
            timeline_zoom(&viewer->timeline, -mouse_scroll(mouse));
            viewer->is_stale = true;
        } else if (mouse->gesture == MOUSE_CLICK) {
            panel->chosen = panel->first + i;
            panel->dragged = i;
            panel->is_dragging = mouse->y >= chart->plot.area.y;
            panel->next_peak = 0;
            if (panel->is_dragging)
                move_cursor(viewer, mouse->x, false);
        }
        return true;
    }
    return false;
}
