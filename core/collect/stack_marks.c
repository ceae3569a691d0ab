#include "core/collect/stack_marks.h"

static bool is_code(const struct code_map *code, uint64_t address) {
    array_each (mapping, &code->mappings)
        if (address - mapping->start < mapping->limit - mapping->start)
            return true;
    return false;
}

void stack_marks_take(struct stack_marks *marks, const struct code_map *code,
                      const struct stack_memory *stack, uint64_t pointer) {
    struct stack_memory copy = {stack->bytes, stack->start, stack->size};
    uint64_t word;
    *marks = (struct stack_marks){pointer};
    for (size_t i = 0; i < STACK_MARKS_WORDS && marks->count < STACK_MARKS_MAX &&
                       stack_memory_read(&copy, pointer + i * sizeof word, &word);
         i++)
        if (is_code(code, word)) {
            marks->values[marks->count] = word;
            marks->offsets[marks->count++] = (uint8_t)i;
        }
}

bool stack_marks_hold(const struct stack_marks *marks, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < marks->count; i++)
        if (marks->offsets[i] >= count || words[marks->offsets[i]] != marks->values[i])
            return false;
    return marks->count;
}
