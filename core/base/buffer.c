#include "core/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
    array_reserve(buffer, size + 1);
    if (size)
        memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
    buffer->items[buffer->count] = '\0';
}

void buffer_add_text(struct buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_integer(struct buffer *buffer, int64_t value) {
    char digits[24], *end = digits + sizeof digits, *at = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--at = '-';
    buffer_add(buffer, at, (size_t)(end - at));
}

void buffer_add_markup(struct buffer *buffer, const char *text) {
    for (; *text; text++)
        if (strchr("<>&", *text))
            buffer_add_text(buffer, *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : "&amp;");
        else
            buffer_add(buffer, text, 1);
}

void buffer_format(struct buffer *buffer, const char *format, ...) {
    for (size_t room = 128;;) {
        array_reserve(buffer, room);
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(buffer->items + buffer->count, room, format, arguments);
        va_end(arguments);
        if (size < 0)
            return;
        if ((size_t)size < room) {
            buffer->count += (size_t)size;
            return;
        }
        room = (size_t)size + 1;
    }
}

const char *buffer_text(struct buffer *buffer) {
    buffer_add(buffer, "", 0);
    return buffer->items;
}
