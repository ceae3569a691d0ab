/* Frames: places in code, each with the function it lies in and those inlined there. */
#pragma once

#include "core/model/names.h"

#include <stdbool.h>

typedef uint32_t frame_id;
typedef uint32_t module_id; /* 0 is no module. */

enum { FRAME_OTHER }; /* Stands for frames past the limit. */

enum { FRAMES_MAX = 1 << 22, MODULES_MAX = 1 << 16, FRAME_MAX_LINES = 64 };

/* A file of code. Addresses are the file's own, the same in every process. */
struct module {
    name_id path, build_id;
    uint64_t start, limit, offset; /* Its executable range, and where that starts in the file. */
};

struct source_line {
    name_id function, file;
    uint32_t line; /* 0 where unknown. */
};

struct frame {
    uint64_t address;
    module_id module;
    uint32_t first_line, line_count; /* At least one, outermost function first. */
};

struct frames {
    ARRAY(struct frame) all;
    ARRAY(struct source_line) lines;
    ARRAY(struct module) modules;
    ARRAY(frame_id) refined; /* Frames whose lines were replaced, in that order. */
    ARRAY(frame_id) by_name;
};

void frames_init(struct frames *frames);
void frames_free(struct frames *frames);
/* Returns 0 past the limit. */
module_id frames_add_module(struct frames *frames, struct module module);
frame_id frames_add(struct frames *frames, module_id module, uint64_t address,
                    const struct source_line *lines, size_t count);
/* The one frame that is a bare name, with no place in any code. */
frame_id frames_named(struct frames *frames, name_id function);
/* Debug information arrives after a frame is first used. */
void frames_refine(struct frames *frames, frame_id id, const struct source_line *lines,
                   size_t count);

static inline const struct source_line *frames_lines(const struct frames *frames, frame_id id) {
    return frames->lines.items + frames->all.items[id].first_line;
}
