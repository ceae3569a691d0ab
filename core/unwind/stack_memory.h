/* A copy of part of a stack. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct stack_memory {
    const uint8_t *bytes;
    uint64_t start;
    size_t size;
    /* Optional: copies in another part, that holds the word at `address`. */
    bool (*fetch)(struct stack_memory *memory, uint64_t address);
};

static inline bool stack_memory_read(struct stack_memory *memory, uint64_t address,
                                     uint64_t *word) {
    if (__builtin_expect(memory->size < sizeof *word ||
                             address - memory->start > memory->size - sizeof *word,
                         0) &&
        !(memory->fetch && memory->fetch(memory, address)))
        return false;
    memcpy(word, memory->bytes + (address - memory->start), sizeof *word);
    return true;
}
