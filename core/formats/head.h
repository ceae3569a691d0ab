/* The first chunk of a file, from which its format is told. */
#pragma once

#include "core/formats/input.h"

struct head {
    const char *bytes; /* The input's own, so valid until that is read on. */
    size_t size;
    bool is_binary;
    /* The lines that are not blank, up to the first that is a folded stack of several frames. */
    ARRAY(const char *) lines;
    bool has_folded_stack;
    const char *first_line; /* That is no comment either; "" for none. */
    struct buffer copy;
};

void head_init(struct head *head, const struct input *input);
void head_free(struct head *head);

/* A comment starts with "# ", or is a lone "#". */
static inline bool head_is_comment(const char *line) {
    return line[0] == '#' && (line[1] == ' ' || line[1] == '\0');
}
