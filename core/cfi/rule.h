/* How to get from one frame's registers to its caller's, in a form that is quick to apply. */
#pragma once

#include "core/cpu/cpu.h"

#include <string.h>

enum rule_kind {
    RULE_NONE, /* No unwind data, or none that this form can hold. */
    RULE_CALL,
    RULE_SIGNAL,     /* The caller was interrupted, so its pc is no return address. */
    RULE_ROOT,       /* The thread's first frame. */
    RULE_TRAMPOLINE, /* A fiber's first frame, which was never called. */
};

enum { BASE_CFA = REGISTER_COUNT };

/* target = base + offset, or with `loads` the word stored there. */
struct register_rule {
    int32_t offset;
    uint8_t target, base, loads, unused;
};

/* The CFA (canonical frame address) is the caller's SP. Unused bytes are zero, for memcmp. */
struct rule {
    enum rule_kind kind;
    struct register_rule cfa;
    int32_t cfa_adjustment; /* Added after any load. */
    uint32_t unchanged;     /* A bit for each register that is the same in the caller. */
    uint32_t step_count;
    struct register_rule steps[REGISTER_COUNT];
};

/* For code that has not touched the stack since it was called. */
static const struct rule rule_on_entry = {
    .kind = RULE_CALL,
    .cfa = {.base = REGISTER_STACK, .offset = 8},
    .unchanged = REGISTERS_PRESERVED,
    .step_count = 1,
    .steps = {{-8, REGISTER_PC, BASE_CFA, true}},
};

static inline bool rule_equals(const struct rule *a, const struct rule *b) {
    return memcmp(a, b, sizeof *a) == 0;
}
