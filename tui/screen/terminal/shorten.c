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

void shorten_name(char *shortened, size_t capacity, const char *name, int width) {
    snprintf(shortened, capacity, "%s", name);
    while (!fits(shortened, width) && short_name_step(shortened))
        continue;
    if (!fits(shortened, width))
        drop_library_tail(shortened, width);
}

void shorten_draw(struct pen *pen, enum style style, const char *name) {
    char shortened[NAME_MAX_BYTES + 1];
    shorten_name(shortened, sizeof shortened, name, pen_room(pen));
    pen_text(pen, style, shortened);
}
