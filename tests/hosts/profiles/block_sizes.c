/* Keeps 96 MiB, and frees as much, in blocks of each of three sizes. */
#include "steps.h"

enum { TOTAL = 96 << 20 };

#define SITES(name, size)                               \
    KEEP_NAME static void keep_##name(void) {           \
        for (size_t i = 0; i < TOTAL / (size); i++)     \
            used(malloc(size));                         \
    }                                                   \
    KEEP_NAME static void free_##name(void) {           \
        void **last = NULL;                             \
        for (size_t i = 0; i < TOTAL / (size); i++) {   \
            void **block = used(malloc(size));          \
            *block = last;                              \
            last = block;                               \
        }                                               \
        for (void **block; (block = last); free(block)) \
            last = *block;                              \
    }

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */
SITES(small, 64)
SITES(medium, 32768)
SITES(large, 4 << 20)
/* NOLINTEND(clang-analyzer-unix.Malloc) */

int main(void) {
    free_small();
    free_medium();
    free_large();
    keep_small();
    keep_medium();
    keep_large();
}
