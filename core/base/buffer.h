/* A growable run of bytes, followed by a NUL after each of these calls. */
#pragma once

#include "core/base/array.h"

#include <stdint.h>

struct buffer {
    char *items;
    size_t count, capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
/* Several times faster than buffer_format. */
void buffer_add_integer(struct buffer *buffer, int64_t value);
/* Escapes the text for the content of an XML or HTML element; not enough for an attribute. */
void buffer_add_markup(struct buffer *buffer, const char *text);
__attribute__((format(printf, 2, 3))) void buffer_format(struct buffer *buffer, const char *format,
                                                         ...);
/* The contents as a string, even when nothing was added. */
const char *buffer_text(struct buffer *buffer);
