/* Names for code made at run time, from the perf-PID.map file that JIT compilers write. */
#pragma once

#include "core/base/buffer.h"
#include "core/model/model.h"

#include <sys/types.h>

struct jit_function {
    uint64_t start, size;
    size_t name; /* An offset in `text`. */
};

struct unnamed_code {
    uint64_t address;
    frame_id frame;
};

struct jit_names {
    ARRAY(struct jit_function) functions; /* Where two overlap, the later one counts. */
    struct buffer text;
    size_t parsed;
    int64_t checked_at;
    struct map frames;
    /* An address that the file does not name has a frame of its own, to be named if it ever does.
     */
    ARRAY(struct unnamed_code) unnamed;
    struct map unnamed_frames; /* The same, by address. */
    bool is_unnamed_sorted;
};

/* `root` leads to the process's files, and `pid` is its pid in its own namespace. */
frame_id jit_names_frame(struct jit_names *names, struct model *model, const char *root, pid_t pid,
                         uint64_t address);
/* Reads what is new in the file, and names the earlier frames that it covers. */
void jit_names_refresh(struct jit_names *names, struct model *model, const char *root, pid_t pid);
void jit_names_free(struct jit_names *names);
