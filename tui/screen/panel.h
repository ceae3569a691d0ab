/* The charts on the screen, which share one time axis, and of which one is chosen for its peaks. */
#pragma once

#include "tui/screen/input.h"
#include "tui/screen/widgets/chart.h"

struct viewer;

struct panel {
    int ids[SERIES_MAX]; /* What the view offers; those from `first` on are shown as far as fits. */
    size_t count, chosen, first;
    reading_list slices;
    ARRAY(struct chart) charts;
    size_t shown;
    bool is_dragging;
    size_t dragged;
};

void panel_free(struct panel *panel);
/* For a view's refresh. */
void panel_offer(struct panel *panel, int chart);
void panel_offer_custom(struct panel *panel, const struct model *model);
/* For a view's layout. */
void panel_layout(struct viewer *viewer, struct rect area, int columns, int rows);
void panel_draw(const struct viewer *viewer);
/* Returns false where the gesture is not on a chart. */
bool panel_point(struct viewer *viewer, const struct mouse *mouse);

static inline int panel_chosen_id(const struct panel *panel) {
    return panel->chosen < panel->count ? panel->ids[panel->chosen] : CHART_CPU;
}
