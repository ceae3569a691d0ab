/* Every chart, large: the program's own gauges and counters first. */
#include "tui/screen/state/viewer.h"

enum { LEAST_WIDTH = 60, LEAST_HEIGHT = 7 };

static bool has_tab(const struct viewer *viewer) {
    return model_has_timeline(viewer->model);
}

static void refresh(struct viewer *viewer, void *state) {
    chart_panel_add_custom(&viewer->panel, viewer->model);
    for (int chart = 0; chart < CHART_BUILTIN_COUNT && model_has_host(viewer->model); chart++)
        if (chart != CHART_MEMORY && chart_applies(viewer->model, (enum chart_id)chart))
            chart_panel_add(&viewer->panel, chart);
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    int columns = CLAMP(area.width / LEAST_WIDTH, 1, 2);
    int rows = ((int)viewer->panel.count + columns - 1) / columns;
    chart_panel_layout(&viewer->panel, area, columns, CLAMP(area.height / LEAST_HEIGHT, 1, rows));
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct chart_panel *panel = &viewer->panel;
    struct pen pen = pen_at(viewer->body, viewer->body.height - 1);
    /* Wide enough to cover all of the axis's first time. */
    if (panel->first + panel->shown < panel->count)
        pen_text(&pen, STYLE_CHIP, timeline_has_clock(&viewer->timeline) ? "more below" : "more");
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct chart_panel *panel = &viewer->panel;
    int count = (int)panel->count, step = action_rows(action, (int)panel->shown, count);
    panel->chosen = (size_t)CLAMP((int)panel->chosen + step, 0, count - 1);
    if (step)
        panel->next_peak = 0;
    return step;
}

const struct view charts_view = {
    .title = "Charts",
    .key = '9',
    .hints = {ACTION_NEXT_CHART, ACTION_NEXT_PEAK, ACTION_EARLIER, ACTION_EXTEND_EARLIER,
              ACTION_ZOOM_IN, ACTION_ALL_TIME, ACTION_BASELINE},
    .needs_timeline = true,
    .has_tab = has_tab,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
};
