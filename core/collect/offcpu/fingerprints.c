#include "core/collect/offcpu/fingerprints.h"

static bool is_code(const struct code_map *code, uint64_t address) {
    array_each (mapping, &code->mappings)
        if (address - mapping->start < mapping->limit - mapping->start)
            return true;
    return false;
}

struct fingerprint fingerprint_take(const struct code_map *code, const struct stack_memory *memory,
                                    uint64_t pointer) {
    struct stack_memory copy = {memory->bytes, memory->start, memory->size};
    struct fingerprint print = {.start = pointer};
    uint64_t word;
    for (size_t i = 0; i < FINGERPRINT_WORDS && print.count < FINGERPRINT_ADDRESSES &&
                       stack_memory_read(&copy, pointer + i * sizeof word, &word);
         i++)
        if (is_code(code, cpu_strip_signature(word))) {
            print.values[print.count] = word;
            print.offsets[print.count++] = (uint8_t)i;
        }
    return print;
}

void fingerprints_remember(struct fingerprints *prints, const struct fingerprint *print) {
    size_t place = 0;
    while (place < FINGERPRINTS_KEPT - 1 && prints->stacks[place].stack != print->stack)
        place++;
    memmove(prints->stacks + 1, prints->stacks, place * sizeof *print);
    prints->stacks[0] = *print;
}

bool fingerprint_matches(const struct fingerprint *print, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < print->count; i++)
        if (print->offsets[i] >= count || words[print->offsets[i]] != print->values[i])
            return false;
    return print->count;
}
