/* From registers and a copy of a stack to a stack of the model. It needs no live process. */
#pragma once

#include "core/symbols/code_map.h"
#include "core/unwind/stack_memory.h"

enum { UNWIND_MAX_FRAMES = 4096 };

struct unwind_input {
    struct registers registers;
    struct stack_memory *memory;
    uint32_t epoch;
    bool is_in_call; /* The thread is in a system call, so its pc is the instruction after that. */
    size_t skipped;  /* Innermost frames to leave out. */
};

struct unwind_result {
    stack_id stack; /* One that did not reach its thread's root starts with FRAME_NAME_CUT. */
    bool is_whole;
    enum thread_state wait; /* What the innermost functions say a futex wait would be for. */
};

struct unwind_result unwind_stack(struct code_map *code, const struct unwind_input *input);
