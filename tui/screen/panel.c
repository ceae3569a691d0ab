#include "tui/screen/panel.h"

#include "tui/screen/viewer.h"

void panel_free(struct panel *panel) {
    array_each (chart, &panel->charts)
        array_free(&chart->plot.cells);
    array_free(&panel->charts);
    array_free(&panel->slices);
}

void panel_offer(struct panel *panel, int chart) {
    panel->ids[panel->count++] = chart;
}

void panel_offer_custom(struct panel *panel, const struct model *model) {
    for (int id = SERIES_FIRST_CUSTOM; id < SERIES_MAX; id++)
        if (model->catalog.series[id].name)
            panel_offer(panel, id);
}

static struct chart_data data_of(const struct viewer *viewer) {
    return (struct chart_data){viewer->model, &viewer->timeline, &viewer->panel.slices,
                               &viewer->shown,
                               steps_has(viewer, STEP_BASELINE) ? &viewer->baseline : NULL};
}

void panel_layout(struct viewer *viewer, struct rect area, int columns, int rows) {
    struct panel *panel = &viewer->panel;
    struct chart_data data = data_of(viewer);
    size_t room = (size_t)columns * (size_t)rows, step = rows > 1 ? (size_t)columns : 1;
    if (!room || area.height < rows)
        return;
    while (panel->chosen < panel->first)
        panel->first -= MIN(step, panel->first);
    while (panel->chosen >= panel->first + room)
        panel->first += step;
    panel->shown = MIN(room, MAX(panel->count, 1) - MIN(panel->first, panel->count));
    array_cover(&panel->charts, panel->shown);
    for (int i = 0; i < (int)panel->shown; i++) {
        int column = i % columns, row = i / columns;
        int left = area.width * column / columns, right = area.width * (column + 1) / columns;
        int top = area.height * row / rows, bottom = area.height * (row + 1) / rows;
        chart_layout(
            &panel->charts.items[i],
            panel->count ? panel->ids[panel->first + (size_t)i] : CHART_CPU, &data,
            (struct rect){area.x + left, area.y + top, MAX(right - left - 1, 0), bottom - top});
    }
}

void panel_draw(const struct viewer *viewer) {
    const struct panel *panel = &viewer->panel;
    struct chart_data data = data_of(viewer);
    for (size_t i = 0; i < panel->shown; i++)
        chart_draw(&panel->charts.items[i], &data,
                   panel->count > 1 && panel->first + i == panel->chosen);
}

static void move_cursor(struct viewer *viewer, int x, bool extends) {
    const struct chart *chart = &viewer->panel.charts.items[viewer->panel.dragged];
    struct timeline *timeline = &viewer->timeline;
    timeline_point(timeline, chart_time_at(chart, timeline->axis, x), extends);
    steps_set(viewer, STEP_CURSOR, timeline->has_cursor);
}

bool panel_point(struct viewer *viewer, const struct mouse *mouse) {
    struct panel *panel = &viewer->panel;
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
            viewer->next_peak = 0;
            if (panel->is_dragging)
                move_cursor(viewer, mouse->x, false);
        }
        return true;
    }
    return false;
}
