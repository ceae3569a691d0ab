#include "tui/screen/terminal/shorten.h"

#include "core/analysis/short_name.h"
#include "core/base/text.h"
#include "core/model/names.h"

#include <stdio.h>

/* In "libfoo.so.1+0x5da0" the offset tells one function from the next. */
static void drop_library_tail(char *name, int width) {
    char *offset = strstr(name, "+0x");
    int room = offset ? width - pen_measure(offset) - 1 : 0;
    if (room < 3)
        return;
    char *end = name + pen_fit(name, room);
    if (end < offset) {
        *end = '~';
        memmove(end + 1, offset, strlen(offset) + 1);
    }
}

static bool fits(const char *name, int width) {
    return !name[pen_fit(name, width)];
}

/* Takes one step on the longest part that has one left. */
static bool shorten_a_part(char *text) {
    char part[NAME_MAX_BYTES + 1], best[sizeof part], *start = NULL;
    size_t longest = 0;
    for (char *at = text; *at; at += *at == *SHORTEN_BREAK) {
        size_t length = strcspn(at, SHORTEN_BREAK);
        snprintf(part, sizeof part, "%.*s", (int)length, at);
        if (length > longest && short_name_step(part)) {
            memcpy(best, part, strlen(part) + 1);
            start = at;
            longest = length;
        }
        at += length;
    }
    if (start)
        memmove(mempcpy(start, best, strlen(best)), start + longest, strlen(start + longest) + 1);
    return start;
}

static void join_parts(char *joined, size_t capacity, const char *text) {
    for (; *text && capacity > 1; text++)
        if (*text != *SHORTEN_BREAK) {
            *joined++ = *text;
            capacity--;
        }
    *joined = '\0';
}

void shorten_name(char *shortened, size_t capacity, const char *name, int width) {
    char text[NAME_MAX_BYTES + 1];
    join_parts(shortened, capacity, name);
    if (fits(shortened, width))
        return;
    snprintf(text, sizeof text, "%s", name);
    while (!fits(shortened, width) && shorten_a_part(text))
        join_parts(shortened, capacity, text);
    if (!fits(shortened, width))
        drop_library_tail(shortened, width);
}

void shorten_draw(struct pen *pen, enum style style, const char *name) {
    char shortened[NAME_MAX_BYTES + 1];
    shorten_name(shortened, sizeof shortened, name, pen_room(pen));
    pen_text(pen, style, shortened);
}

void shorten_draw_title(struct pen *pen, enum style style, const char *title) {
    size_t program = strcspn(title, " ");
    if (pen_measure(title) > pen_room(pen) && program && title[program] &&
        title[program - 1] == ':')
        title += program + 1;
    if (pen_measure(title) > pen_room(pen)) {
        struct pen start = {pen->x, pen->y, pen->x + pen_room(pen) * 2 / 5};
        pen_text(&start, style, title);
        pen->x = start.x;
        while (*title && (pen_measure(title) > pen_room(pen) || (*title & 0xc0) == 0x80))
            title++;
    }
    pen_text(pen, style, title);
}
