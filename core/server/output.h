/* PROFTOP_OUTPUT: a recording that grows as the host runs, or a profile that is written when it
 * ends, and under another name now and then. Either is there even if the collector is killed. */
#pragma once

#include "core/formats/recording.h"
#include "core/server/crashes.h"
#include "core/server/output_lock.h"

struct output {
    char *path; /* Absolute; NULL for none. */
    bool is_recording, is_open, is_stream, has_written, has_partial;
    bool has_crash;
    pid_t main_pid; /* 0 while no process is left. */
    struct recording recording;
    struct output_lock lock;
    int64_t next_write;
    struct error failure; /* Empty while all is well. */
};

/* A relative path is taken from the current folder. */
void output_init(struct output *output, const char *path);
/* Call it after each crashes_note. */
void output_note_ends(struct output *output, const struct crashes *crashes);
void output_tick(struct output *output, struct model *model, struct slice *slice);
/* Writes the profile as it stands. A recording is ended only if `is_final`. */
void output_write(struct output *output, struct model *model, bool is_final);
