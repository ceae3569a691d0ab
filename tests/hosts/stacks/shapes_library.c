/* The shapes that are called through the PLT. */
#include "shapes.h"

void in_library(void) {
    COMPUTE_THEN_PARK();
    KEEP(0);
}

void alloca_in_library(size_t bytes) {
    KEEP(alloca(bytes));
    COMPUTE_THEN_PARK();
    KEEP(0);
}
