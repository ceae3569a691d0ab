/* Computes in main;outer;inlined;inner, then waits there. */
#include "shapes.h"

KEEP_NAME static void inner(void) {
    COMPUTE(0.1); /* The hot line. */
    stand_by();
    KEEP(0);
}

static inline __attribute__((always_inline)) void inlined(void) {
    inner(); /* The inlined call. */
    KEEP(0);
}

KEEP_NAME static void outer(void) {
    inlined();
    KEEP(0);
}

int main(void) {
    outer();
    KEEP(0);
    return 0;
}
