/* Interned stacks. Each is a shorter stack plus a few frames, so that stacks share their roots as
 * in a tree, while interning one takes a look-up for every eight frames rather than for each. */
#pragma once

#include "core/model/frames.h"

typedef uint32_t stack_id;

enum {
    STACK_EMPTY,
    STACK_OTHER, /* The one frame "[other]": stands for stacks past the limit. */
};

enum { STACK_LINK_FRAMES = 8, STACK_MAX_DEPTH = 16384, STACKS_MAX = 1 << 23 };

struct stack_link {
    stack_id parent; /* Always a smaller id. */
    uint16_t depth;  /* Of the whole stack. */
    uint16_t count;
    frame_id frames[STACK_LINK_FRAMES];
};

struct stacks {
    ARRAY(struct stack_link) links;
    struct map ids;
    size_t limit;
};

void stacks_init(struct stacks *stacks);
void stacks_free(struct stacks *stacks);
/* `frames` is root first. Gives STACK_OTHER past the limits of number or depth. */
stack_id stacks_intern(struct stacks *stacks, const frame_id *frames, size_t depth);
/* Adds one link as another table had it, without looking for a twin. */
bool stacks_define(struct stacks *stacks, stack_id parent, const frame_id *frames, size_t count);
/* Fills `frames`, which has room for STACK_MAX_DEPTH, root first. Returns the depth. */
size_t stacks_frames(const struct stacks *stacks, stack_id id, frame_id *frames);
