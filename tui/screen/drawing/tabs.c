#include "tui/screen/drawing/tabs.h"

#include <stdio.h>

/* A lower screen cannot spare a second row. */
enum { TWO_ROWS_LEAST_HEIGHT = 20, ARROW_WIDTH = 2 };

static void list_tabs(struct viewer *viewer, const char *padding) {
    viewer->tabs.count = 0;
    for (enum view_id id = 0; id < VIEW_COUNT; id++) {
        if (!viewer_has_tab(viewer, id))
            continue;
        struct button tab = {.key = viewer->views[id]->key};
        snprintf(tab.label, sizeof tab.label, " %c %s%s", tab.key, viewer->views[id]->title,
                 padding);
        array_push(&viewer->tabs, tab);
    }
}

/* Returns how many rows they take. */
static int flow(buttons *tabs, struct rect area) {
    int x = 0, row = 0;
    array_each (tab, tabs) {
        int width = pen_measure(tab->label);
        if (x && x + width > area.width) {
            x = 0;
            row++;
        }
        tab->area = (struct rect){area.x + x, area.y + row, width, 1};
        x += width;
    }
    return row + 1;
}

/* On each side, the nearest tab that is left out becomes an arrow that leads to it. */
static void keep_around(buttons *tabs, int key, int width) {
    size_t first = 0, last;
    for (size_t i = 0; i < tabs->count; i++)
        first = tabs->items[i].key == key ? i : first;
    int room = width - 2 * ARROW_WIDTH - tabs->items[last = first].area.width;
    for (int before = 0; before != room;) {
        before = room;
        if (last + 1 < tabs->count && tabs->items[last + 1].area.width <= room)
            room -= tabs->items[++last].area.width;
        if (first && tabs->items[first - 1].area.width <= room)
            room -= tabs->items[--first].area.width;
    }
    if (last + 1 < tabs->count)
        strcpy(tabs->items[++last].label, " >");
    if (first)
        strcpy(tabs->items[--first].label, " <");
    tabs->count = last + 1;
    array_remove(tabs, 0, first);
}

void tabs_layout(struct viewer *viewer, struct rect *area) {
    list_tabs(viewer, " ");
    if (flow(&viewer->tabs, *area) > 1)
        list_tabs(viewer, "");
    int rows = flow(&viewer->tabs, *area);
    if (rows > (area->height >= TWO_ROWS_LEAST_HEIGHT ? 2 : 1)) {
        keep_around(&viewer->tabs, viewer_view(viewer)->key, area->width);
        rows = flow(&viewer->tabs, (struct rect){area->x, area->y, INT32_MAX, 1});
    }
    rect_take_top(area, rows);
}

void tabs_draw(const struct viewer *viewer, struct rect *area) {
    struct rect rows = rect_take_top(area, array_last(&viewer->tabs).area.y + 1 - area->y);
    array_each (tab, &viewer->tabs) {
        bool is_current = tab->key == viewer_view(viewer)->key;
        struct pen pen = pen_at(rows, tab->area.y - rows.y);
        pen.x = tab->area.x;
        pen_bytes(&pen, is_current ? STYLE_SELECTED : STYLE_ACCENT, tab->label, 2);
        pen_text(&pen, is_current ? STYLE_SELECTED : STYLE_PLAIN, tab->label + 2);
    }
}
