/* Shortens C++ and Rust names so that the telling part stays. */
#pragma once

#include "tui/screen/terminal/pen.h"

/* Drops, until the name fits: arguments, template parameters, and then the outer namespaces one by
 * one. What is left may still be wider than `width`. */
void shorten_name(char *shortened, size_t capacity, const char *name, int width);
/* Writes a function's name, shortened to the room that is left. */
void shorten_draw(struct pen *pen, enum style style, const char *name);
