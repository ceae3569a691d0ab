/* A pen is a position on one row, and a right edge. It writes text, clipped, in any locale. */
#pragma once

#include "tui/screen/terminal/palette.h"
#include "tui/screen/terminal/rect.h"

#include <stddef.h>

struct pen {
    int x, y, end;
};

/* A pen for a row outside the rectangle writes nothing. */
static inline struct pen pen_at(struct rect rect, int row) {
    return (struct pen){rect.x, rect.y + row,
                        rect.x + (row >= 0 && row < rect.height ? rect.width : 0)};
}

static inline int pen_room(const struct pen *pen) {
    return MAX(pen->end - pen->x, 0);
}

/* Whether the terminal shows more than ASCII. */
bool pen_has_unicode(void);
/* The columns that UTF-8 text takes. */
int pen_measure(const char *text);
/* How many bytes of the text fit in `width` columns. */
size_t pen_fit(const char *text, int width);
/* The same, but breaking after a space where there is one. Never 0 unless the text is empty. */
size_t pen_fit_words(const char *text, int width);

void pen_bytes(struct pen *pen, enum style style, const char *text, size_t size);
/* Text that is cut short ends in '~'. */
void pen_text(struct pen *pen, enum style style, const char *text);
__attribute__((format(printf, 3, 4))) void pen_format(struct pen *pen, enum style style,
                                                      const char *format, ...);

/* Writes at the far end, which then moves in. Writes nothing where it does not all fit. */
bool pen_right(struct pen *pen, enum style style, const char *text);
void pen_repeat(struct pen *pen, enum style style, uint32_t character, int count);
/* A horizontal line to the far end. */
void pen_rule(struct pen *pen);

/* How many rows pen_wrap needs. */
int pen_count_rows(const char *text, int width);
void pen_wrap(struct rect rect, enum style style, const char *text);
/* Says, in the middle of an empty area, why it is empty. */
void pen_placeholder(struct rect rect, const char *text);
