#include <stdlib.h>

void *in_library(size_t size) {
    return malloc(size);
}

/* The program has one too, and that is the one that runs. */
void *overridden(size_t size) {
    return malloc(size + 1);
}

void *calls_overridden(size_t size) {
    void *volatile block = overridden(size);
    return block;
}
