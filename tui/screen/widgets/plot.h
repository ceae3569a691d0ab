/* Lines on a field of dots: braille where the terminal has it, else ASCII. */
#pragma once

#include "core/base/array.h"
#include "tui/screen/terminal/pen.h"

enum { PLOT_POINTS_PER_CELL = 2 };

struct plot_cell {
    uint8_t dots, line;
};

struct plot {
    struct rect area;
    ARRAY(struct plot_cell) cells;
};

void plot_start(struct plot *plot, struct rect area);
/* `heights` has PLOT_POINTS_PER_CELL values a column, from 0 to 1; NAN leaves a gap. Where lines
 * cross, the later one gives the colour. */
void plot_add_line(struct plot *plot, int line, const double *heights);
/* The columns from `range_from` up to `range_to` are highlighted. */
void plot_draw(const struct plot *plot, int range_from, int range_to);
/* What the line looks like, for a legend. */
const char *plot_line_sample(int line);
