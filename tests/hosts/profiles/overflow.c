/* Allocates, maps and then frees more than a ring can tell of. */
#include "steps.h"

#include <proftop.h>
#include <sys/mman.h>

enum { BLOCKS = 60000, MAPPED = 8 << 20 };

static void *blocks[BLOCKS];

static void *map(void) {
    return mmap(NULL, MAPPED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

KEEP_NAME static void kept(void) {
    used(malloc(1000)); /* NOLINT(clang-analyzer-unix.Malloc) */
    used(map());
}

KEEP_NAME static void *halved(void) {
    return used(map());
}

KEEP_NAME static void *freed(size_t first, size_t limit) {
    for (size_t i = first; i < limit; i++)
        blocks[i] = used(malloc(100));
    return used(map());
}

int main(void) {
    CHECK(proftop_set_heap_rate(1) == PROFTOP_OK, "sampling is off");
    kept();
    void *half = halved(), *early = freed(0, 100);
    step_done("start");
    void *late = freed(100, BLOCKS);
    for (size_t i = BLOCKS; i--;)
        free(blocks[i]);
    munmap(early, MAPPED);
    munmap(late, MAPPED);
    munmap(half, MAPPED / 2);
    step_done("overflow");
}
