/* A gzip stream being written. */
#pragma once

#include "core/base/buffer.h"

#include <zlib.h>

/* For zlib: the largest window, and gzip's header rather than its own. */
enum { GZIP_WINDOW_BITS = 15 + 16 };

struct gzip {
    z_stream stream;
};

enum gzip_flush {
    GZIP_MORE = Z_NO_FLUSH,
    GZIP_READABLE = Z_SYNC_FLUSH, /* A reader can decode everything up to here. */
    GZIP_END = Z_FINISH,          /* Also releases the stream. */
};

void gzip_begin(struct gzip *gzip);
void gzip_add(struct gzip *gzip, const void *bytes, size_t size, enum gzip_flush flush,
              struct buffer *out);
