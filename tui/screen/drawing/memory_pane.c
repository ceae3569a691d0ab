#include "tui/screen/drawing/memory_pane.h"

#include <stdio.h>

/* One for the titles, and one for the whole. */
enum { HEAD_ROWS = 2, MEANING_LEAST_WIDTH = 24 };

/* Small screens go without the remarks that are no warnings, but for the first. */
static bool shows_remark(const struct memory_pane *pane, int index) {
    return !pane->is_brief || !index || pane->table.remarks[index].is_warning;
}

static int rows_of_remarks(const struct memory_pane *pane, int width) {
    int rows = 0;
    for (int i = 0; i < pane->table.remark_count; i++)
        if (shows_remark(pane, i))
            rows += pen_count_rows(pane->table.remarks[i].text, MAX(width - 1, 1));
    return rows;
}

/* Writes as many parts as fit in the area, which may have no height. Returns the rows needed. */
static int flow(const struct memory_table *table, struct rect area) {
    int row = 0, column = 0;
    for (int i = -1; i < table->row_count; i++) {
        const struct memory_row *part = i < 0 ? &table->whole : &table->rows[i];
        bool is_beside = i >= 0 && part->part >= PART_RESIDENT_COUNT;
        char text[80];
        if (i >= 0 && part->bytes < table->whole.bytes / 100)
            continue;
        snprintf(text, sizeof text, is_beside ? " (%s %s)" : " %s %s", part->label,
                 memory_row_amount(part).text);
        if (column && column + pen_measure(text) > area.width) {
            row++;
            column = 0;
        }
        struct pen pen = pen_at(area, row);
        pen.x += column;
        pen_text(&pen, i < 0 ? STYLE_STRONG : is_beside ? STYLE_FAINT : STYLE_PLAIN, text);
        column += pen_measure(text) + 1;
    }
    return row + 1;
}

int memory_pane_fit(struct memory_pane *pane, int width, int height) {
    pane->is_brief = false;
    int rows = HEAD_ROWS + pane->table.row_count + rows_of_remarks(pane, width);
    if (rows <= height && width >= MEMORY_PANE_LEAST_WIDTH)
        return rows;
    pane->is_brief = true;
    rows = flow(&pane->table, (struct rect){.width = width}) + rows_of_remarks(pane, width);
    return MIN(rows, MAX(height, 0) + 3);
}

static void draw_cells(struct pen *pen, enum style style, const char *label, const char *amount,
                       const char *share, const char *growth) {
    pen_format(pen, style, " %-15s%9s%5s%10s", label, amount, share, growth);
}

static void draw_row(const struct memory_table *table, const struct memory_row *row,
                     struct pen pen) {
    bool is_whole = row == &table->whole, is_beside = row->part >= PART_RESIDENT_COUNT;
    char share[32] = "";
    if (!is_beside)
        snprintf(share, sizeof share, "%.0f", percent(row->bytes, table->whole.bytes));
    draw_cells(&pen,
               is_whole    ? STYLE_STRONG
               : is_beside ? STYLE_COOL
                           : STYLE_PLAIN,
               row->label, memory_row_amount(row).text, share, memory_row_growth(row).text);
    if (pen_room(&pen) >= MEANING_LEAST_WIDTH)
        pen_format(&pen, STYLE_FAINT, "  %s", row->meaning);
}

static void draw_table(const struct memory_table *table, struct rect *area) {
    struct pen pen = pen_at(*area, 0);
    draw_cells(&pen, STYLE_HEADING, "PART", "SIZE", "%", "GROWTH");
    pen_repeat(&pen, STYLE_HEADING, ' ', pen_room(&pen));
    draw_row(table, &table->whole, pen_at(*area, 1));
    for (int i = 0; i < table->row_count; i++)
        draw_row(table, &table->rows[i], pen_at(*area, HEAD_ROWS + i));
    rect_take_top(area, HEAD_ROWS + table->row_count);
}

void memory_pane_draw(const struct memory_pane *pane) {
    const struct memory_table *table = &pane->table;
    struct rect area = pane->area;
    if (pane->is_brief)
        rect_take_top(&area, flow(table, area));
    else
        draw_table(table, &area);
    rect_take_left(&area, 1);
    for (int i = 0; i < table->remark_count && area.width; i++) {
        const struct memory_remark *remark = &table->remarks[i];
        if (shows_remark(pane, i))
            pen_wrap(rect_take_top(&area, pen_count_rows(remark->text, area.width)),
                     remark->is_warning ? STYLE_WARNING : STYLE_FAINT, remark->text);
    }
}
