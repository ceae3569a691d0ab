#include "tui/screen/widgets/editor.h"

#include <curses.h>
#include <string.h>
#include <sys/ttydefaults.h>

void editor_start(struct editor *editor, const char *suggestion) {
    snprintf(editor->text, sizeof editor->text, "%s", suggestion);
    editor->cursor = strlen(editor->text);
    editor->is_suggestion = true;
}

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static size_t character_before(const struct editor *editor, size_t at) {
    while (at && continues_character(editor->text[--at]))
        continue;
    return at;
}

static size_t character_after(const struct editor *editor, size_t at) {
    while (editor->text[at] && continues_character(editor->text[++at]))
        continue;
    return at;
}

static size_t word_before(const struct editor *editor) {
    size_t at = character_before(editor, editor->cursor);
    while (at && !strchr(" /.", editor->text[at - 1]))
        at--;
    return at;
}

static void cut(struct editor *editor, size_t from, size_t to) {
    memmove(editor->text + from, editor->text + to, strlen(editor->text + to) + 1);
    editor->cursor = from;
}

static void type(struct editor *editor, char byte) {
    if (editor->is_suggestion)
        cut(editor, 0, strlen(editor->text));
    if (strlen(editor->text) + 1 == sizeof editor->text)
        return;
    char *at = editor->text + editor->cursor++;
    memmove(at + 1, at, strlen(at) + 1);
    *at = byte;
}

void editor_key(struct editor *editor, int key) {
    size_t cursor = editor->cursor, end = strlen(editor->text);
    if (key >= ' ' && key <= 0xff)
        type(editor, (char)key);
    else if (key == KEY_BACKSPACE)
        cut(editor, character_before(editor, cursor), cursor);
    else if (key == KEY_DC || key == CTRL('d'))
        cut(editor, cursor, character_after(editor, cursor));
    else if (key == CTRL('w'))
        cut(editor, word_before(editor), cursor);
    else if (key == CTRL('u'))
        cut(editor, 0, cursor);
    else if (key == CTRL('k'))
        cut(editor, cursor, end);
    else if (key == KEY_LEFT || key == CTRL('b'))
        editor->cursor = character_before(editor, cursor);
    else if (key == KEY_RIGHT || key == CTRL('f'))
        editor->cursor = character_after(editor, cursor);
    else if (key == KEY_HOME || key == CTRL('a'))
        editor->cursor = 0;
    else if (key == KEY_END || key == CTRL('e'))
        editor->cursor = end;
    else
        return;
    editor->is_suggestion = false;
}

void editor_draw(const struct editor *editor, struct pen *pen) {
    const char *text = editor->text;
    size_t first = 0, cursor = editor->cursor, after = character_after(editor, cursor);
    while (first < cursor && first + pen_fit(text + first, pen_room(pen) - 2) < cursor)
        first = character_after(editor, first);
    pen_bytes(pen, editor->is_suggestion ? STYLE_CHIP : STYLE_PLAIN, text + first, cursor - first);
    pen_bytes(pen, STYLE_FRAME_CURSOR, text[cursor] ? text + cursor : " ", MAX(after - cursor, 1));
    pen_text(pen, STYLE_PLAIN, text + after);
}
