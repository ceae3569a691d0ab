#include "core/collect/stack_marks.h"

static bool is_code(const struct code_map *code, uint64_t address) {
    array_each (mapping, &code->mappings)
        if (address - mapping->start < mapping->limit - mapping->start)
            return true;
    return false;
}

struct marked_stack stack_marks_find(const struct code_map *code, const struct stack_memory *memory,
                                     uint64_t pointer) {
    struct stack_memory copy = {memory->bytes, memory->start, memory->size};
    struct marked_stack marked = {.start = pointer};
    uint64_t word;
    for (size_t i = 0; i < MARKED_WORDS && marked.count < MARKS_PER_STACK &&
                       stack_memory_read(&copy, pointer + i * sizeof word, &word);
         i++)
        if (is_code(code, word)) {
            marked.values[marked.count] = word;
            marked.offsets[marked.count++] = (uint8_t)i;
        }
    return marked;
}

void stack_marks_remember(struct stack_marks *marks, const struct marked_stack *marked) {
    size_t place = 0;
    while (place < MARKED_STACKS - 1 && marks->stacks[place].stack != marked->stack)
        place++;
    memmove(marks->stacks + 1, marks->stacks, place * sizeof *marked);
    marks->stacks[0] = *marked;
}

bool stack_marks_hold(const struct marked_stack *marked, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < marked->count; i++)
        if (marked->offsets[i] >= count || words[marked->offsets[i]] != marked->values[i])
            return false;
    return marked->count;
}
