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
    int32_t cfa_adjustment;  /* Added after any load. */
    register_set unchanged;  /* The registers that are the same in the caller. */
    register_set step_count; /* As wide, so that there is no padding. */
    struct register_rule steps[REGISTER_COUNT];
};

/* For code that has not touched the stack since it was called. */
extern const struct rule rule_on_entry;

/* These two work out a rule from the instructions around `code[at]`, and are false where they
 * cannot. The first is for the code that a signal handler returns to, whose unwind data is missing
 * or wrong. The second is for other code that has none. */
bool cpu_signal_rule(const uint8_t *code, size_t size, size_t at, struct rule *rule);
bool cpu_rule_by_epilogue(const uint8_t *code, size_t size, size_t at, struct rule *rule);

/* For the search for a return, which follows each jump once. */
static inline bool was_visited(const size_t *visited, size_t count, size_t at) {
    while (count && visited[count - 1] != at)
        count--;
    return count;
}

static inline bool rule_equals(const struct rule *a, const struct rule *b) {
    return memcmp(a, b, sizeof *a) == 0;
}
