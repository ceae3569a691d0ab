#include "tui/screen/widgets/plot.h"

#include <math.h>

enum { DOTS_HIGH = 4, BRAILLE_BLANK = 0x2800 };

/* Braille's bits, by column and by row from the top. */
static const uint8_t dot_bits[PLOT_POINTS_PER_CELL][DOTS_HIGH] = {{0x01, 0x02, 0x04, 0x40},
                                                                  {0x08, 0x10, 0x20, 0x80}};

void plot_start(struct plot *plot, struct rect area) {
    plot->area = area;
    plot->cells.count = 0;
    array_cover(&plot->cells, (size_t)(area.width * area.height));
}

static void set_dot(struct plot *plot, int line, int x, int y) {
    struct plot_cell *cell =
        &plot->cells.items[y / DOTS_HIGH * plot->area.width + x / PLOT_POINTS_PER_CELL];
    if (!pen_has_unicode() && cell->line != line)
        cell->dots = 0;
    cell->dots |= dot_bits[x % PLOT_POINTS_PER_CELL][y % DOTS_HIGH];
    cell->line = (uint8_t)line;
}

void plot_add_line(struct plot *plot, int line, const double *heights) {
    int lowest = plot->area.height * DOTS_HIGH - 1, previous = -1;
    /* Without colour, braille lines differ by how closely they are dotted. */
    int spacing = pen_has_unicode() && !palette_has_colour() ? line + 1 : 1;
    for (int x = 0; x < plot->area.width * PLOT_POINTS_PER_CELL && lowest > 0; x++) {
        if (isnan(heights[x])) {
            previous = -1;
            continue;
        }
        int y = lowest - (int)(CLAMP(heights[x], 0, 1) * lowest + 0.5);
        int from = previous < 0 ? y : previous + ORDER(y, previous);
        for (int at = MIN(from, y); at <= MAX(from, y); at++)
            if (x % spacing == 0 || y != previous)
                set_dot(plot, line, x, at);
        previous = y;
    }
}

const char *plot_line_sample(int line) {
    static const char *const ascii[] = {"-", "*", "+", "="};
    static const char *const dotted[] = {"⠒⠒", "⠂⠂", "⠂⠐", "⠂ "};
    return !pen_has_unicode() ? ascii[line] : palette_has_colour() ? "" : dotted[line];
}

static uint32_t ascii_of(struct plot_cell cell) {
    int top = DOTS_HIGH, bottom = 0;
    if (cell.line)
        return (uint32_t)*plot_line_sample(cell.line);
    for (int y = 0; y < DOTS_HIGH; y++)
        if (cell.dots & (dot_bits[0][y] | dot_bits[1][y])) {
            top = MIN(top, y);
            bottom = y;
        }
    return bottom - top >= 2 ? '|' : (uint32_t) "'-._"[top];
}

void plot_draw(const struct plot *plot, int range_from, int range_to) {
    bool has_unicode = pen_has_unicode();
    for (int row = 0; row < plot->area.height; row++)
        for (int column = 0; column < plot->area.width; column++) {
            struct plot_cell cell = plot->cells.items[row * plot->area.width + column];
            bool is_in_range = column >= range_from && column < range_to;
            if (!cell.dots && !is_in_range)
                continue;
            struct pen pen = pen_at(plot->area, row);
            pen.x += column;
            pen_repeat(&pen,
                       style_in_run(is_in_range ? STYLE_LINE_IN_RANGE : STYLE_LINE, cell.line),
                       !cell.dots    ? ' '
                       : has_unicode ? BRAILLE_BLANK + (uint32_t)cell.dots
                                     : ascii_of(cell),
                       1);
        }
}
