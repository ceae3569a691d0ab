#include "tui/screen/widgets/pager.h"

#include "tui/screen/terminal/shorten.h"

#include <stdio.h>

void pager_clear(struct pager *pager) {
    array_each (text, &pager->texts)
        free(*text);
    pager->lines.count = pager->texts.count = 0;
}

void pager_free(struct pager *pager) {
    pager_clear(pager);
    array_free(&pager->lines);
    array_free(&pager->texts);
}

static const char *keep(struct pager *pager, const char *text, size_t size) {
    char *copy = memory_zeroed(size + 1, 1);
    array_push(&pager->texts, memcpy(copy, text, size));
    return copy;
}

void pager_add(struct pager *pager, struct pager_line line) {
    const char **parts[] = {&line.lead, &line.body, &line.tail};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *parts[i] = *parts[i] ? keep(pager, *parts[i], strlen(*parts[i])) : "";
    array_push(&pager->lines, line);
}

void pager_add_heading(struct pager *pager, const char *text) {
    pager_add(pager, (struct pager_line){.body = text, .style = STYLE_STRONG, .is_heading = true});
}

void pager_add_wrapped(struct pager *pager, enum style style, const char *text, int width) {
    do {
        size_t size = pen_fit_words(text, width - 1);
        struct pager_line line = {"", keep(pager, text, size), "", style};
        array_push(&pager->lines, line);
        text += size;
    } while (*text);
}

void pager_scroll(struct pager *pager, int rows) {
    pager->top = CLAMP(pager->top + rows, 0, pager_last_top(pager));
}

bool pager_act(struct pager *pager, enum action action) {
    int rows = action_rows(action, MAX(pager->area.height - 1, 1), (int)pager->lines.count + 1);
    pager_scroll(pager, rows);
    return rows;
}

void pager_mouse(struct pager *pager, const struct mouse *mouse) {
    if (rect_holds(pager->area, mouse->x, mouse->y))
        pager_scroll(pager, mouse_scroll(mouse));
}

void pager_layout(struct pager *pager, struct rect area) {
    pager->area = area;
    pager_scroll(pager, pager->follows_end ? (int)pager->lines.count : 0);
}

static void draw_line(struct pen pen, const struct pager_line *line) {
    enum { NAME_ROOM = 24, TAIL_COLUMN = 48 };
    pen.x++;
    pen_text(&pen, STYLE_ACCENT, line->lead);
    int start = pen.x, tail = pen_measure(line->tail);
    bool has_tail = tail && pen_room(&pen) > tail + MIN(pen_measure(line->body), NAME_ROOM);
    pen.end -= has_tail ? tail + 1 : 0;
    (line->is_function ? shorten_draw : pen_text)(&pen, line->style, line->body);
    if (has_tail) {
        pen.x = CLAMP(start + TAIL_COLUMN, pen.x, pen.end) + 1;
        pen.end += tail + 1;
        pen_text(&pen, STYLE_FAINT, line->tail);
    }
    if (line->is_heading) {
        pen.x++;
        pen_rule(&pen);
    }
}

void pager_draw(const struct pager *pager) {
    int shown = MIN(pager->area.height, (int)pager->lines.count - pager->top);
    for (int row = 0; row < shown; row++)
        draw_line(pen_at(pager->area, row), &pager->lines.items[pager->top + row]);
    if (pager->top < pager_last_top(pager)) {
        char more[32];
        struct pen pen = pen_at(pager->area, pager->area.height - 1);
        snprintf(more, sizeof more, " %d more ", pager_last_top(pager) - pager->top);
        pen_right(&pen, STYLE_CHIP, more);
    }
}
