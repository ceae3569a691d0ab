/* Tells the functions of libc, libstdc++ and Rust's and Python's standard libraries from the
 * program's. */
#pragma once

#include "core/model/model.h"

/* Some of a frame's lines, a bit each, from the outermost. */
typedef uint64_t line_set;

_Static_assert(FRAME_MAX_LINES == 64, "a line_set has a bit for each line");

static inline bool line_set_has(line_set lines, size_t line) {
    return lines >> line & 1;
}

const char *frame_module_name(const struct model *model, frame_id frame);
/* It goes by the library, the source file and the name, since templates and generics are compiled
 * into the program, and a folded file has only names. */
line_set frame_runtime_lines(const struct model *model, frame_id frame);
