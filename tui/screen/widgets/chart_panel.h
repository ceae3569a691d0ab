/* The charts on the screen. They share a time axis; peaks are looked for in the chosen one. */
#pragma once

#include "tui/screen/widgets/chart.h"

struct chart_panel {
    int sparkline;       /* The chart of a view that adds none. */
    int ids[SERIES_MAX]; /* The view's charts. As many as fit are shown, from `first` on. */
    size_t count, chosen, first;
    size_t next_peak; /* The rank of the peak that `p` goes to. */
    struct chart_data data;
    ARRAY(struct chart) charts;
    size_t shown;
    bool is_dragging;
    size_t dragged;
};

void chart_panel_free(struct chart_panel *panel);
/* For a view's refresh. */
void chart_panel_add(struct chart_panel *panel, int chart);
void chart_panel_add_custom(struct chart_panel *panel, const struct model *model);
/* For a view's layout. */
void chart_panel_layout(struct chart_panel *panel, struct rect area, int columns, int rows);
void chart_panel_draw(const struct chart_panel *panel);
