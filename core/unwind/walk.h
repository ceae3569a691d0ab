/* Steps from a frame to its caller's. It is pure: the stack is a copy, and all that it knows of the
 * code comes from callbacks. */
#pragma once

#include "core/cpu/rule.h"
#include "core/unwind/stack_memory.h"

enum { UNWIND_MAX_FRAMES = 4096 };

struct callee {
    uint64_t address;    /* Where the function starts in the process; 0 if unknown. */
    const char *symbol;  /* May be NULL. */
    const uint8_t *code; /* From `address`, for `code_size` bytes, which may run past its end. */
    size_t code_size;
};

/* Whether the instruction before an address calls a given function, from the weakest match to the
 * strongest. A call to another function may still have led to it, by a tail call. */
enum call_match { MATCH_NO_CALL, MATCH_CALLS_OTHER, MATCH_MAY_CALL, MATCH_CALLS };

/* Addresses are the process's, and may be any word from a stack. */
struct walk_callbacks {
    /* NULL where there is no code. Valid until the next callback. */
    const struct rule *(*rule_at)(void *context, uint64_t address);
    /* The function around an address; false for code that is in no file. */
    bool (*function_at)(void *context, uint64_t address, struct callee *function);
    enum call_match (*match_call)(void *context, uint64_t return_address,
                                  const struct callee *function);
};

struct walk {
    const struct walk_callbacks *callbacks;
    void *context;
    struct stack_memory *memory;
    struct registers registers; /* Of the current frame. */
    bool is_after_call; /* False in the innermost frame, and in one that a signal stopped. */
};

enum walk_status { WALK_NEXT, WALK_ROOT, WALK_CUT, WALK_NEEDS_FRAME_POINTER, WALK_NEEDS_LINK };

/* The address to look the frame up by. A return address may already be in the next function. */
static inline uint64_t walk_address(const struct walk *walk) {
    return walk->registers.values[REGISTER_PC] - walk->is_after_call;
}

static inline uint64_t walk_sp(const struct walk *walk) {
    return walk->registers.values[REGISTER_STACK];
}

/* Whether a frame holds the frame pointer with the return address above it, and where from the CFA.
 */
bool walk_frame_record(const struct rule *rule, int32_t *offset);
/* `rule` is the one for walk_address. Signal frames can form a loop, so callers count the steps. */
enum walk_status walk_step(struct walk *walk, const struct rule *rule);
