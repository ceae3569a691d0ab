/* From registers and a copy of a stack to named frames, and to a stack of the model. */
#pragma once

#include "core/symbols/code_map.h"
#include "core/unwind/walk.h"

struct unwind_input {
    struct registers registers;
    struct stack_memory *memory;
    uint32_t epoch;
    bool is_in_call; /* The thread is in a system call, so its pc is the instruction after that. */
    size_t skipped;  /* Innermost frames to leave out. */
};

/* Both arrays are filled from index `root` to their end, outermost frame first. A frame owns the
 * memory from its stack pointer up to its caller's; one that made a tail call owns none. */
struct native_stack {
    size_t root;
    bool is_whole;          /* If not, the outermost frame is FRAME_NAME_CUT. */
    enum thread_state wait; /* What a futex wait is for, going by the innermost functions. */
    bool may_be_in_glibc;   /* False where the innermost frame has no unwind data, as in musl. */
    frame_id frames[UNWIND_MAX_FRAMES + 1];
    uint64_t stack_pointers[UNWIND_MAX_FRAMES + 1];
};

struct unwind_result {
    stack_id stack;
    bool is_whole;
    enum thread_state wait;
    bool may_be_in_glibc;
    bool has_unread; /* Some interpreted frames could not be named. */
};

void unwind_frames(struct code_map *code, const struct unwind_input *input,
                   struct native_stack *stack);
struct unwind_result unwind_intern(struct model *model, const struct native_stack *stack);
/* Both at once. */
struct unwind_result unwind_stack(struct code_map *code, const struct unwind_input *input);
