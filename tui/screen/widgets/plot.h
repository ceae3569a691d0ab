/* Lines on a field of dots: braille where the terminal has it, else ASCII. */
#pragma once

#include "core/base/array.h"
#include "tui/screen/widgets/pen.h"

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
/* The columns from `lit_from` up to `lit_to` are highlighted. */
void plot_draw(const struct plot *plot, int lit_from, int lit_to);
/* What the line looks like, for a legend. */
const char *plot_line_sample(int line);
