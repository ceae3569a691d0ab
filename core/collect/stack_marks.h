/* The return addresses near the top of the last few stacks at which a thread was parked. A later
 * reading of its memory tells whether it can be in one of those calls again. */
#pragma once

#include "core/model/stacks.h"
#include "core/symbols/code_map.h"
#include "core/unwind/stack_memory.h"

enum { MARKED_STACKS = 4, MARKS_PER_STACK = 12, MARKED_WORDS = 128 };

struct marked_stack {
    stack_id stack;
    uint64_t start;
    uint64_t values[MARKS_PER_STACK];
    uint8_t offsets[MARKS_PER_STACK], count; /* In words from `start`. */
};

/* The latest first. */
struct stack_marks {
    struct marked_stack stacks[MARKED_STACKS];
};

struct marked_stack stack_marks_find(const struct code_map *code, const struct stack_memory *memory,
                                     uint64_t pointer);
void stack_marks_remember(struct stack_marks *marks, const struct marked_stack *marked);
/* `words` are the first `count` at its start. */
bool stack_marks_hold(const struct marked_stack *marked, const uint64_t *words, size_t count);
