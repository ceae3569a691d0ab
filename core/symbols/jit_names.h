/* Names for code made at run time, from the perf-PID.map file that JIT compilers write. */
#pragma once

#include "core/base/buffer.h"
#include "core/model/model.h"

#include <sys/types.h>

struct jit_function {
    uint64_t start, size;
    size_t name; /* An offset in `text`. */
};

struct jit_names {
    ARRAY(struct jit_function) functions; /* Where two overlap, the later one counts. */
    struct buffer text;
    size_t parsed;
    int64_t checked_at;
    struct map frames;
};

/* `root` leads to the process's files, and `pid` is its pid in its own namespace. */
frame_id jit_names_frame(struct jit_names *names, struct model *model, const char *root, pid_t pid,
                         uint64_t address);
void jit_names_free(struct jit_names *names);
