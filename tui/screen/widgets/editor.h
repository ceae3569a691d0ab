/* One line of text being typed, with the usual readline keys. */
#pragma once

#include "tui/screen/terminal/pen.h"

struct editor {
    char text[4096];
    size_t cursor;
    bool is_suggestion; /* Typing replaces it; any other key keeps it. */
};

void editor_start(struct editor *editor, const char *suggestion);
void editor_key(struct editor *editor, int key);
void editor_draw(const struct editor *editor, struct pen *pen);
