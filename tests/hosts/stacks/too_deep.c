/* Computes, then waits, under more frames than a stack may have. */
#include "shapes.h"

KEEP_NAME static void bottom(void) {
    COMPUTE(0.1);
    stand_by();
}

KEEP_NAME static void recurse(int depth) {
    if (depth)
        recurse(depth - 1);
    else
        bottom();
    KEEP(0);
}

int main(void) {
    recurse(20000);
    return 0;
}
