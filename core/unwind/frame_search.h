/* Finds the frame pointer of a parked thread, which the kernel does not give. A stack holds the
 * remains of earlier calls too, and no answer is better than one of those. */
#pragma once

#include "core/symbols/code_map.h"
#include "core/unwind/stack_memory.h"

/* Where unwinding from a would-be frame leads. */
struct trail {
    bool reaches_root;
    uint64_t end;       /* The stack pointer there. */
    unsigned odd_calls; /* Frames whose caller called another function, if that was asked. */
};

struct frame_search {
    struct code_map *code;
    uint32_t epoch;
    struct stack_memory *memory;
    struct binary *binary;
    uint64_t bias;
    const struct rule *rule;
    uint64_t pc, sp;
    struct trail (*follow)(void *context, uint64_t frame_pointer, bool checks_calls);
    void *context;
};

bool frame_search_run(const struct frame_search *search, uint64_t *frame_pointer);
