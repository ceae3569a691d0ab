/* The text of source lines, where the file is at hand. */
#pragma once

#include "core/base/buffer.h"

struct source_text {
    char *path; /* Of the file last asked for. */
    struct buffer contents;
    ARRAY(size_t) line_starts;
};

/* Writes the line, clean and without its indentation; "" where it cannot be had. */
void source_text_line(struct source_text *source, const char *path, uint32_t number, char *text,
                      size_t capacity);
void source_text_free(struct source_text *source);
