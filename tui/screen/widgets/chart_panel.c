#include "tui/screen/widgets/chart_panel.h"

void chart_panel_free(struct chart_panel *panel) {
    array_each (chart, &panel->charts)
        array_free(&chart->plot.cells);
    array_free(&panel->charts);
    array_free(&panel->data.slices);
}

void chart_panel_add(struct chart_panel *panel, int chart) {
    panel->ids[panel->count++] = chart;
}

void chart_panel_add_custom(struct chart_panel *panel, const struct model *model) {
    for (int id = SERIES_FIRST_CUSTOM; id < SERIES_MAX; id++)
        if (model->catalog.series[id].name)
            chart_panel_add(panel, id);
}

void chart_panel_layout(struct chart_panel *panel, struct rect area, int columns, int rows) {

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
            panel->count ? panel->ids[panel->first + (size_t)i] : panel->sparkline, &panel->data,
            (struct rect){area.x + left, area.y + top, MAX(right - left - 1, 0), bottom - top});
    }
}

void chart_panel_draw(const struct chart_panel *panel) {
    for (size_t i = 0; i < panel->shown; i++)
        chart_draw(&panel->charts.items[i], &panel->data,
                   panel->count > 1 && panel->first + i == panel->chosen);
}
