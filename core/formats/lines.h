/* The lines of a text file, whether they end in LF, CRLF or CR. */
#pragma once

#include "core/formats/input.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

struct line {
    const char *text; /* Followed by a NUL; it may hold others. */
    size_t size, number;
    bool is_unfinished; /* The file ends without a line end. */
};

typedef void line_function(void *reader, const struct line *line);

/* Hands each line to `read`. Fails where the input is damaged or over a limit; `format` names the
 * text in that message. */
bool lines_read(struct input *input, const char *format, line_function *read, void *reader,
                struct error *error);
/* The length of the UTF-8 byte-order mark that the bytes start with, or 0. */
static inline size_t lines_mark_size(const char *bytes, size_t size) {
    return size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}
