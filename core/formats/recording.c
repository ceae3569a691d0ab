#include "core/formats/recording.h"

#include "core/formats/save.h"

static void compress_feed(struct feed *feed, struct gzip *gzip, enum gzip_flush flush,
                          struct buffer *out) {
    struct buffer line = {0};
    for (; feed_next(feed, &line); line.count = 0)
        gzip_add(gzip, line.items, line.count, GZIP_MORE, out);
    gzip_add(gzip, NULL, 0, flush, out);
    array_free(&line);
}

static bool write_out(struct recording *recording, enum gzip_flush flush, struct error *error) {
    struct buffer out = {0};
    compress_feed(&recording->feed, &recording->gzip, flush, &out);
    bool written = atomic_file_write(&recording->file, out.items, out.count, error);
    array_free(&out);
    return written;
}

bool recording_open(struct recording *recording, const struct model *model, struct range range,
                    const char *path, struct error *error) {
    if (!atomic_file_open(&recording->file, path, error))
        return false;
    feed_open(&recording->feed, model, range);
    gzip_begin(&recording->gzip);
    if (recording_flush(recording, error) && atomic_file_commit(&recording->file, error))
        return true;
    recording_close(recording, &(struct error){0});
    return false;
}

void recording_push(struct recording *recording, struct slice *slice) {
    feed_push(&recording->feed, slice);
}

bool recording_flush(struct recording *recording, struct error *error) {
    return write_out(recording, GZIP_READABLE, error);
}

bool recording_close(struct recording *recording, struct error *error) {
    recording->feed.is_closing = true;
    bool written = write_out(recording, GZIP_END, error);
    feed_close(&recording->feed);
    atomic_file_close(&recording->file);
    return written;
}

void recording_write_whole(const struct model *model, struct buffer *out) {
    struct feed feed;
    struct gzip gzip;
    feed_open(&feed, model, RANGE_ALL);
    feed.is_closing = true;
    gzip_begin(&gzip);
    compress_feed(&feed, &gzip, GZIP_END, out);
    feed_close(&feed);
}

/* A recording keeps everything, whatever the selection narrows to. */
static void write_recording(struct selection *selection, struct buffer *out) {
    recording_write_whole(selection->query.dataset.model, out);
}

const struct format format_recording = {"recording", ".proftop", write_recording};
