#include "core/base/gzip.h"

enum { MEMORY_LEVEL = 8, CHUNK_BYTES = 65536 };

static void *allocate(void *context, unsigned count, unsigned size) {
    return memory_zeroed(count, size);
}

void gzip_begin(struct gzip *gzip) {
    *gzip = (struct gzip){.stream.zalloc = allocate};
    deflateInit2(&gzip->stream, 4, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
}

void gzip_add(struct gzip *gzip, const void *bytes, size_t size, enum gzip_flush flush,
              struct buffer *out) {
    gzip->stream.next_in = (Bytef *)bytes;
    gzip->stream.avail_in = (uInt)size;
    do {
        array_reserve(out, CHUNK_BYTES);
        gzip->stream.next_out = (Bytef *)out->items + out->count;
        gzip->stream.avail_out = CHUNK_BYTES;
        deflate(&gzip->stream, (int)flush);
        out->count += CHUNK_BYTES - gzip->stream.avail_out;
    } while (gzip->stream.avail_out == 0);
    if (flush == GZIP_END)
        deflateEnd(&gzip->stream);
}
