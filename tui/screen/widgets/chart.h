/* One chart: its title, legend, scale, lines and time axis. One row high, it is a sparkline. */
#pragma once

#include "core/analysis/charts.h"
#include "core/base/units.h"
#include "tui/screen/widgets/plot.h"
#include "tui/screen/widgets/timeline.h"

_Static_assert((int)CHART_MAX_LINES <= PALETTE_LINES, "each line needs a colour");

struct chart {
    struct chart_kind kind;
    struct rect area;
    struct plot plot;
    double bottom, top;
    double figures[CHART_MAX_LINES]; /* Each line's value over the range that is shown. */
};

struct chart_data {
    const struct model *model;
    const struct timeline *timeline;
    reading_list slices;          /* Along the axis. */
    const struct readings *shown; /* Over the range. */
    const struct range *baseline; /* Or NULL. */
};

void chart_layout(struct chart *chart, int id, const struct chart_data *data, struct rect area);
void chart_draw(const struct chart *chart, const struct chart_data *data, bool is_chosen);
/* The time that a column of the screen stands for. */
struct range chart_time_at(const struct chart *chart, struct range axis, int x);
