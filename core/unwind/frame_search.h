/* Finds the frame of a function that keeps a frame pointer, when the register's value is unknown.
 * Stacks are full of stale frames, so a candidate must be preceded by a call, and must unwind to
 * the root. Finding nothing beats finding the wrong one. */
#pragma once

#include "core/symbols/code_map.h"
#include "core/unwind/stack_memory.h"

struct frame_search {
    struct code_map *code;
    uint32_t epoch;
    struct stack_memory *memory;
    struct binary *binary;
    uint64_t bias;
    const struct rule *rule;
    uint64_t pc, sp;
    bool (*confirm)(void *context, uint64_t frame_pointer);
    void *context;
};

bool frame_search_run(const struct frame_search *search, uint64_t *frame_pointer);
