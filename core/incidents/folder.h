/* The folder of incidents, which may hold other files too. Ours are this user's regular files with
 * names such as 2026-03-01T14-02-10-lock-4121.proftop, each with a .txt beside it. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

struct folder_bounds {
    size_t incidents;
    int64_t bytes;
};

#define FOLDER_BOUNDS ((struct folder_bounds){20, 256 << 20})

/* Gives a path that is free: where the second is taken, that of the next. */
void folder_name_recording(const char *folder, int64_t clock_time, const char *kind, int32_t pid,
                           struct buffer *path);
/* Removes our oldest incidents as the bounds and the disk require, and writes both files or none.
 * It takes at most half of the disk's free space. */
bool folder_store(const char *folder, struct folder_bounds bounds, const char *path,
                  const struct buffer *recording, const struct buffer *text, struct error *error);
