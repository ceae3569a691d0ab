/* The layout and drawing of grid.h. */
#include "tui/screen/terminal/shorten.h"
#include "tui/screen/widgets/grid.h"

#include "core/base/units.h"

#include <math.h>
#include <stdio.h>

enum style thread_state_style(enum thread_state state) {
    switch (thread_state_mark(state)) {
    case '#':
        return STYLE_GOOD;
    case 'r':
    case 'D':
    case 'T':
        return STYLE_WARNING;
    case 'L':
        return STYLE_BAD;
    case 'i':
        return STYLE_COOL;
    default:
        return STYLE_FAINT;
    }
}

static struct amount format_number(const struct grid *grid, enum cell_format format, double value) {
    struct amount amount = {"-"};
    if (isnan(value))
        return amount;
    switch (format) {
    case CELL_ID:
        snprintf(amount.text, sizeof amount.text, "%.0f", value);
        return amount;
    case CELL_COUNT:
        return units_format(round(value), "count");
    case CELL_PERCENT:
        snprintf(amount.text, sizeof amount.text, fabs(value) < 999.95 ? "%.1f" : "%.0f", value);
        return amount;
    case CELL_CHANGE:
        snprintf(amount.text, sizeof amount.text, "%s%.30s", value > 0 ? "+" : "",
                 units_format(value, grid->unit).text);
        return amount;
    case CELL_DURATION:
        return units_duration(rounded(value));
    case CELL_STATE:
        snprintf(amount.text, sizeof amount.text, "%s",
                 thread_state_name((enum thread_state)value));
        return amount;
    default:
        return units_format(value, grid->unit);
    }
}

static size_t visible_end(const struct grid *grid) {
    return MIN(grid->rows.count, grid->top + (size_t)MAX(grid->area.height - 1, 0));
}

/* Columns only ever grow, so that they do not jitter as rows come and go. */
static void measure_columns(struct grid *grid) {
    for (size_t i = 0; i < grid->column_count; i++) {
        const struct column *column = &grid->columns[i];
        grid->needed[i] = MAX(grid->needed[i], column->width);
        for (size_t at = grid->top; at < visible_end(grid) && column->most; at++) {
            union cell cell = grid_cells(grid, &grid->rows.items[at])[i];
            int width = cell_is_text(column->format)
                            ? pen_measure(cell.text)
                            : pen_measure(format_number(grid, column->format, cell.number).text);
            grid->needed[i] = CLAMP(width, grid->needed[i], column->most);
        }
        grid->width[i] = grid->is_absent[i] ? 0 : grid->needed[i];
    }
}

/* Returns the room that is left over. The sorted column always stays. */
static int drop_columns(struct grid *grid) {
    for (;;) {
        int spare = grid->area.width, highest = 0;
        size_t dropped = 0;
        for (size_t i = 0; i < grid->column_count; i++) {
            spare -= grid->width[i] ? grid->width[i] + 1 : 0;
            if (grid->width[i] && i != grid->sort_column && grid->columns[i].drop_rank > highest) {
                highest = grid->columns[i].drop_rank;
                dropped = i;
            }
        }
        if (spare >= 0 || !highest)
            return MAX(spare, 0);
        grid->width[dropped] = 0;
    }
}

void grid_layout(struct grid *grid, struct rect area) {
    size_t page = (size_t)MAX(area.height - 1, 1);
    grid->area = area;
    grid->top = MIN(grid->top, grid->rows.count > page ? grid->rows.count - page : 0);
    grid->top = MIN(grid->top, grid->selected);
    if (grid->selected >= grid->top + page)
        grid->top = grid->selected - page + 1;

    measure_columns(grid);
    int spare = drop_columns(grid), shares = 0, x = area.x + 1;
    /* Where there is plenty of room, columns stand further apart. */
    int gap = spare > 4 * (int)grid->column_count ? 2 : 1;
    for (size_t i = 0; i < grid->column_count; i++)
        if (grid->width[i]) {
            shares += grid->columns[i].stretch;
            spare -= gap - 1;
        }
    for (size_t i = 0; i < grid->column_count; i++) {
        if (!grid->width[i])
            continue;
        int stretch = grid->columns[i].stretch, extra = stretch ? spare * stretch / shares : 0;
        spare -= extra;
        shares -= stretch;
        grid->x[i] = x;
        grid->width[i] = CLAMP(area.x + area.width - x, 0, grid->width[i] + extra);
        x += grid->width[i] + gap;
    }
}

static struct pen cell_pen(const struct grid *grid, size_t column, int y) {
    return (struct pen){grid->x[column], y, grid->x[column] + grid->width[column]};
}

static bool is_left_aligned(enum cell_format format) {
    return cell_is_text(format) || format == CELL_STATE || format == CELL_BAR ||
           format == CELL_CUSTOM;
}

static void draw_titles(const struct grid *grid) {
    struct pen pen = pen_at(grid->area, 0);
    pen_repeat(&pen, STYLE_HEADING, ' ', grid->area.width);
    for (size_t i = 0; i < grid->column_count && grid->area.height; i++) {
        const struct column *column = &grid->columns[i];
        enum style style = i == grid->sort_column ? STYLE_SORTED : STYLE_HEADING;
        if (!grid->width[i])
            continue;
        pen = cell_pen(grid, i, grid->area.y);
        if (!is_left_aligned(column->format))
            pen.x += MAX(grid->width[i] - pen_measure(column->title), 0);
        pen_text(&pen, style, column->title);
        if (i != grid->sort_column)
            continue;
        bool ascends = cell_ascends(column->format) != grid->is_reversed;
        pen.end = MIN(pen.end + 1, grid->area.x + grid->area.width);
        pen_text(&pen, style, pen_has_unicode() ? ascends ? "▲" : "▼" : ascends ? "^" : "v");
    }
}

static void draw_bar(struct pen *pen, enum style style, double share) {
    int eighths = isnan(share) ? 0 : (int)(CLAMP(share, 0, 100) * pen_room(pen) * 8 / 100 + 0.5);
    if (!pen_has_unicode()) {
        pen_repeat(pen, style, '|', (eighths + 4) / 8);
        return;
    }
    pen_repeat(pen, style, u'█', eighths / 8);
    pen_repeat(pen, style, (uint32_t)(u'█' + 8 - eighths % 8), eighths % 8 != 0);
}

static enum style cell_style(enum cell_format format, union cell cell, enum style row) {
    if (cell_is_text(format) || row == STYLE_SELECTED)
        return row;
    if (isnan(cell.number) || (cell.number == 0 && format != CELL_STATE))
        return STYLE_FAINT;
    if (format == CELL_STATE)
        return thread_state_style((enum thread_state)cell.number);
    if (format == CELL_CHANGE)
        return cell.number > 0 ? STYLE_BAD : STYLE_COOL;
    return format == CELL_BAR ? STYLE_WARNING : row;
}

static void draw_cell(const struct grid *grid, struct pen pen, enum cell_format format,
                      union cell cell, enum style style, bool is_lower_bound) {
    if (format == CELL_TEXT) {
        pen_text(&pen, style, cell.text);
    } else if (format == CELL_TITLE) {
        shorten_draw_title(&pen, style, cell.text);
    } else if (format == CELL_FUNCTION) {
        shorten_draw(&pen, style, cell.text);
    } else if (format == CELL_BAR) {
        draw_bar(&pen, style, cell.number);
    } else if (format != CELL_CUSTOM) {
        struct amount amount = format_number(grid, format, cell.number);
        char text[sizeof amount.text + 1];
        snprintf(text, sizeof text, "%s%s", is_lower_bound && format == CELL_DURATION ? ">" : "",
                 amount.text);
        if (is_left_aligned(format) || !pen_right(&pen, style, text))
            pen_text(&pen, style, text);
    }
}

void grid_draw(const struct grid *grid) {
    draw_titles(grid);
    for (size_t at = grid->top; at < visible_end(grid); at++) {
        const struct row *row = &grid->rows.items[at];
        const union cell *cells = grid_cells(grid, row);
        struct pen pen = pen_at(grid->area, 1 + (int)(at - grid->top));
        bool is_selected = at == grid->selected && !grid->is_unfocused;
        enum style style = is_selected ? STYLE_SELECTED : row->style;
        if (is_selected) {
            pen_text(&pen, style, ">");
            pen_repeat(&pen, style, ' ', grid->area.width);
        }
        for (size_t i = 0; i < grid->column_count; i++) {
            enum cell_format format = grid->columns[i].format;
            if (grid->width[i])
                draw_cell(grid, cell_pen(grid, i, pen.y), format, cells[i],
                          cell_style(format, cells[i], style), row->is_lower_bound);
        }
    }
}
