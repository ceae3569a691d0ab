/* Reads what a viewer sends: one JSON object a line. The bytes are not trusted. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

enum { REQUEST_MAX_LINE = 4096 };

enum { REQUEST_UNCHANGED = -2, REQUEST_ADAPTING_RATE = -1 };

/* What all the lines so far ask for. */
struct requests {
    unsigned syncs;
    int64_t hz, heap_rate, probes; /* Checked; or REQUEST_UNCHANGED. */
    bool keeps_later_probes;       /* `probes` came from a viewer that may not know of them. */
};

#define REQUESTS_NONE \
    ((struct requests){0, REQUEST_UNCHANGED, REQUEST_UNCHANGED, REQUEST_UNCHANGED})

/* `line` carries an unfinished line from one call to the next. Unknown types are ignored. */
bool requests_read(struct buffer *line, const char *bytes, size_t size, struct requests *requests,
                   struct error *error);
