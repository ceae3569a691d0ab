#include "tui/screen/terminal/pen.h"

#include "core/base/text.h"

#include <curses.h>
#include <langinfo.h>
#include <stdarg.h>
#include <wchar.h>

enum { RUN_CHARACTERS = 256, EXPLANATION_WIDTH = 72 };

bool pen_has_unicode(void) {
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

struct glyph {
    wchar_t character;
    int width;
    size_t size;
};

static struct glyph next_glyph(const char *text, size_t size) {
    if (*text >= ' ' && *text <= '~')
        return (struct glyph){(wchar_t)*text, 1, 1};
    uint32_t character;
    size_t length = text_decode(text, size, &character);
    int width = character && pen_has_unicode() ? wcwidth((wchar_t)character) : -1;
    return width < 0 ? (struct glyph){L'?', 1, length}
                     : (struct glyph){(wchar_t)character, width, length};
}

int pen_measure(const char *text) {
    int width = 0;
    for (size_t at = 0, size = strlen(text); at < size;) {
        struct glyph glyph = next_glyph(text + at, size - at);
        width += glyph.width;
        at += glyph.size;
    }
    return width;
}

size_t pen_fit(const char *text, int width) {
    size_t at = 0;
    while (text[at]) {
        struct glyph glyph = next_glyph(text + at, strnlen(text + at, 4));
        if ((width -= glyph.width) < 0)
            break;
        at += glyph.size;
    }
    return at;
}

size_t pen_fit_words(const char *text, int width) {
    size_t size = pen_fit(text, MAX(width, 2));
    if (!text[size])
        return size;
    const char *space = memrchr(text, ' ', size + 1);
    return space && (size_t)(space - text) > size / 2 ? (size_t)(space - text) + 1 : size;
}

void pen_bytes(struct pen *pen, enum style style, const char *text, size_t size) {
    palette_use(style);
    for (size_t at = 0; at < size && pen_room(pen);) {
        wchar_t run[RUN_CHARACTERS];
        int count = 0, start = pen->x;
        while (at < size && count < RUN_CHARACTERS) {
            struct glyph glyph = next_glyph(text + at, size - at);
            if (glyph.width > pen_room(pen)) {
                at = size;
                break;
            }
            run[count++] = glyph.character;
            pen->x += glyph.width;
            at += glyph.size;
        }
        if (count)
            mvaddnwstr(pen->y, start, run, count);
    }
}

void pen_text(struct pen *pen, enum style style, const char *text) {
    size_t size = pen_fit(text, pen_room(pen));
    bool is_cut = text[size + strspn(text + size, " ")];
    pen_bytes(pen, style, text, is_cut ? pen_fit(text, pen_room(pen) - 1) : size);
    if (is_cut)
        pen_bytes(pen, style, "~", 1);
}

void pen_format(struct pen *pen, enum style style, const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_text(pen, style, text);
}

bool pen_right(struct pen *pen, enum style style, const char *text) {
    int width = pen_measure(text);
    if (width > pen_room(pen))
        return false;
    pen_text(&(struct pen){pen->end - width, pen->y, pen->end}, style, text);
    pen->end -= width;
    return true;
}

void pen_repeat(struct pen *pen, enum style style, uint32_t character, int count) {
    cchar_t cell;
    count = MIN(count, pen_room(pen));
    if (count <= 0)
        return;
    palette_use(style);
    setcchar(&cell, (wchar_t[]){(wchar_t)character, 0}, A_NORMAL, 0, NULL);
    mvhline_set(pen->y, pen->x, &cell, count);
    pen->x += count;
}

void pen_rule(struct pen *pen) {
    pen_repeat(pen, STYLE_FAINT, pen_has_unicode() ? u'─' : '-', pen_room(pen));
}

int pen_count_rows(const char *text, int width) {
    int rows = 0;
    for (; *text; rows++)
        text += pen_fit_words(text, width);
    return rows;
}

void pen_wrap(struct rect rect, enum style style, const char *text) {
    for (int row = 0; row < rect.height && *text; row++) {
        struct pen pen = pen_at(rect, row);
        size_t size = pen_fit_words(text, rect.width);
        if (row + 1 == rect.height)
            pen_text(&pen, style, text);
        else
            pen_bytes(&pen, style, text, size);
        text += size;
    }
}

void pen_placeholder(struct rect rect, const char *text) {
    int width = MIN(pen_measure(text), MIN(rect.width - 2, EXPLANATION_WIDTH));
    rect_take_left(&rect, (rect.width - width) / 2);
    rect_take_top(&rect, (rect.height - pen_count_rows(text, width)) / 2);
    pen_wrap(rect_take_left(&rect, width), STYLE_PLAIN, text);
}
