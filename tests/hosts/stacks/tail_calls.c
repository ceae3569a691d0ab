/* Functions that end with a jump to malloc. Each `from_` function calls one in its own way. */
#include "../profiles/steps.h"

void *in_library(size_t size);
void *calls_overridden(size_t size);

static volatile size_t size = 100;
static void *volatile kept;
static volatile int choice = 1;

KEEP_NAME void *jumps(size_t bytes) {
    return malloc(bytes);
}

KEEP_NAME void *jumps_on(size_t bytes) {
    return jumps(bytes);
}

KEEP_NAME void *overridden(size_t bytes) {
    return malloc(bytes + 2);
}

KEEP_NAME void *not_taken(size_t bytes) {
    return malloc(bytes + 3);
}

/* Its first instruction is an inlined function's, which has long returned at the jump. */
static inline int inlined_choice(void) {
    return choice;
}

KEEP_NAME void *branches(size_t bytes) {
    return inlined_choice() ? malloc(bytes) : not_taken(bytes);
}

static void *(*volatile pointer)(size_t) = jumps;

#define FROM(name, callee)                    \
    KEEP_NAME static void from_##name(void) { \
        kept = callee(size);                  \
    }

FROM(plain, malloc)
FROM(jump, jumps)
FROM(chain, jumps_on)
FROM(branch, branches)
FROM(pointer, pointer)
FROM(library, in_library)
FROM(override, calls_overridden)

int main(void) {
    from_plain();
    from_jump();
    from_chain();
    from_branch();
    from_pointer();
    from_library();
    from_override();
    return 0;
}
