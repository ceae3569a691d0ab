/* The return addresses near the top of a stack, by which a later reading tells whether the thread
 * can still be in those calls. */
#pragma once

#include "core/symbols/code_map.h"
#include "core/unwind/stack_memory.h"

enum { STACK_MARKS_MAX = 6, STACK_MARKS_WORDS = 128 };

struct stack_marks {
    uint64_t start;
    uint64_t values[STACK_MARKS_MAX];
    uint8_t offsets[STACK_MARKS_MAX], count; /* In words from `start`. */
};

void stack_marks_take(struct stack_marks *marks, const struct code_map *code,
                      const struct stack_memory *stack, uint64_t pointer);
/* `words` are the first `count` at the marks' start. */
bool stack_marks_hold(const struct stack_marks *marks, const uint64_t *words, size_t count);
