/* The library that deep_host.c opens. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MIB = 1 << 20 };

static void *volatile kept;

__attribute__((constructor)) static void plugin_start(void) {
    kept = malloc(MIB);
}

void plugin_keep(void) {
    kept = calloc(2, MIB);
    kept = realloc(malloc(100), 3 * MIB);
    kept = aligned_alloc(64, 4 * MIB);
}

void plugin_map(void) {
    kept = mmap(NULL, 8 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* strdup allocates inside libc, which was bound to the hooks at the start. */
void plugin_copy(const char *text) {
    kept = strdup(text);
    free(kept);
}

void plugin_release(void *block, void *mapping, size_t size) {
    free(block);
    munmap(mapping, size);
}
