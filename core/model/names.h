/* Interned text. Everything is cleaned on the way in, so a name is safe to print anywhere. */
#pragma once

#include "core/base/array.h"
#include "core/base/map.h"

#include <stdbool.h>

typedef uint32_t name_id;

enum {
    NAME_NONE,  /* "" */
    NAME_OTHER, /* "[other]": stands for whatever came past a limit */
};

enum {
    NAME_MAX_BYTES = 4096,
    NAMES_MAX = 1 << 22,
    NAMES_MAX_BYTES = 1 << 28,
};

struct names {
    ARRAY(const char *) texts;
    ARRAY(char *) blocks;
    size_t block_used;
    struct map ids;
    bool has_overflowed; /* Some text became NAME_OTHER. */
};

void names_init(struct names *names);
void names_free(struct names *names);
/* For a file's names: it stops at the limits, and leaves names_intern a little room past them. */
name_id names_intern_bytes(struct names *names, const char *bytes, size_t size);
name_id names_intern(struct names *names, const char *text);
/* NAME_NONE where the text is not there. */
name_id names_find(const struct names *names, const char *text);

/* Valid until names_free. */
static inline const char *names_text(const struct names *names, name_id id) {
    return names->texts.items[id];
}
