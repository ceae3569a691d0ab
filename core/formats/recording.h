/* Writes a .proftop file: the stream, gzipped. It grows as it goes, and what has been written can
 * be read even if the writer never gets to finish. */
#pragma once

#include "core/base/file.h"
#include "core/base/gzip.h"
#include "core/stream/feed.h"

struct recording {
    struct feed feed;
    struct gzip gzip;
    struct atomic_file file;
};

/* Starts with the history in `range`. */
bool recording_open(struct recording *recording, const struct model *model, struct range range,
                    const char *path, struct error *error);
/* Adds a tick. It reaches the file at the next flush. */
void recording_push(struct recording *recording, struct slice *slice);
bool recording_flush(struct recording *recording, struct error *error);
/* Ends the file and releases the recording, also after a failure. */
bool recording_close(struct recording *recording, struct error *error);

/* Appends a whole file, of all the history that there is. */
void recording_write_whole(const struct model *model, struct buffer *out);
