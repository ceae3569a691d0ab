/* Calls mimalloc by its own names. With -DOWN_HEAP, also by one that has no hook. */
#include "steps.h"

#include <mimalloc.h>

enum { SIZE = 1 << 20 };

#define KEEP(name, call)                \
    NAMED static void name(void) {      \
        memset(used(call), 1, SIZE);    \
        printf("%s %d\n", #name, SIZE); \
    }

KEEP(by_malloc, mi_malloc(SIZE))
KEEP(by_zalloc, mi_zalloc(SIZE))
KEEP(by_calloc, mi_calloc(4, SIZE / 4))
KEEP(by_mallocn, mi_mallocn(4, SIZE / 4))
KEEP(by_realloc, mi_realloc(used(malloc(100)), SIZE))
KEEP(by_aligned, mi_malloc_aligned(SIZE, 4096))
KEEP(by_new, mi_new_n(4, SIZE / 4))

NAMED static void freed(void) {
    mi_free(used(malloc(SIZE)));
    mi_free_size(used(mi_malloc(SIZE)), SIZE);
    printf("freed 0\n");
}

int main(void) {
    by_malloc();
    by_zalloc();
    by_calloc();
    by_mallocn();
    by_realloc();
    by_aligned();
    by_new();
    freed();
#ifdef OWN_HEAP
    memset(used(mi_heap_malloc(mi_heap_new(), 40 * SIZE)), 1, 40 * SIZE);
#endif
    step_done("start");
}
