/* PROFTOP_OUTPUT: a recording that grows as the host runs, or a profile written when it ends. */
#pragma once

#include "core/formats/recording.h"

struct output {
    char *path; /* Absolute; NULL for none. */
    bool is_recording, is_open;
    struct recording recording;
    int64_t flushed_at;
    struct error failure; /* Empty while all is well. */
};

/* A relative path is taken from the current folder. */
void output_init(struct output *output, const char *path);
void output_tick(struct output *output, struct model *model, struct slice *slice);
/* Writes the profile as it stands. A recording is ended only if `is_final`. */
void output_write(struct output *output, struct model *model, bool is_final);
