/* Lines of text that scroll. Each has a lead, a body and a faint tail at the far end. */
#pragma once

#include "core/base/array.h"
#include "tui/screen/terminal/actions.h"
#include "tui/screen/terminal/input.h"
#include "tui/screen/terminal/pen.h"

struct pager_line {
    const char *lead, *body, *tail; /* NULL for none. */
    enum style style;
    bool is_function; /* Shortened as a name is. */
    bool is_heading;  /* Followed by a rule. */
};

struct pager {
    ARRAY(struct pager_line) lines;
    ARRAY(char *) texts;
    int top;
    bool follows_end; /* Stays at the bottom as lines are added. */
    struct rect area;
};

void pager_clear(struct pager *pager);
void pager_free(struct pager *pager);
/* Copies the line's texts. */
void pager_add(struct pager *pager, struct pager_line line);
void pager_add_heading(struct pager *pager, const char *text);
void pager_add_wrapped(struct pager *pager, enum style style, const char *text, int width);

void pager_scroll(struct pager *pager, int rows);
bool pager_act(struct pager *pager, enum action action);
void pager_mouse(struct pager *pager, const struct mouse *mouse);
void pager_layout(struct pager *pager, struct rect area);
void pager_draw(const struct pager *pager);

static inline int pager_last_top(const struct pager *pager) {
    return MAX((int)pager->lines.count - pager->area.height, 0);
}
