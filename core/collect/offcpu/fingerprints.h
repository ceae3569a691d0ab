/* A fingerprint is the return addresses near the top of a parked thread's stack. /proc gives no
 * registers for a thread that was woken and waits for a CPU, but one of its last few fingerprints
 * may still match its memory, which tells what call it is in. */
#pragma once

#include "core/symbols/code_map.h"
#include "core/unwind/stack_memory.h"

enum { FINGERPRINTS_KEPT = 4, FINGERPRINT_ADDRESSES = 12, FINGERPRINT_WORDS = 128 };

struct fingerprint {
    stack_id stack;
    uint64_t start;
    uint64_t values[FINGERPRINT_ADDRESSES];
    uint8_t offsets[FINGERPRINT_ADDRESSES], count; /* In words from `start`. */
};

/* The latest first. */
struct fingerprints {
    struct fingerprint stacks[FINGERPRINTS_KEPT];
};

struct fingerprint fingerprint_take(const struct code_map *code, const struct stack_memory *memory,
                                    uint64_t pointer);
void fingerprints_remember(struct fingerprints *prints, const struct fingerprint *print);
/* `words` are the first `count` at its start. */
bool fingerprint_matches(const struct fingerprint *print, const uint64_t *words, size_t count);
