/* Shortens C++ and Rust names so that the telling part stays. */
#pragma once

#include "tui/screen/terminal/pen.h"

/* Sets a name apart from the words around it, which then stay. No name holds a control. */
#define SHORTEN_BREAK "\x1f"

/* Takes steps of short_name_step until the name fits. What is left may still be wider than `width`.
 */
void shorten_name(char *shortened, size_t capacity, const char *name, int width);
/* Writes a function's name, shortened to the room that is left. */
void shorten_draw(struct pen *pen, enum style style, const char *name);
/* Writes a process's title. Where room is short it loses "program: " first, and then its middle,
 * since the end says what the process is doing. */
void shorten_draw_title(struct pen *pen, enum style style, const char *title);
