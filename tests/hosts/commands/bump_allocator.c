/* Linked into a host, it gives the executable a malloc of its own. */
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

enum { ALIGNMENT = 16 };

static _Alignas(ALIGNMENT) char arena[64 << 20];
static atomic_size_t used;

static void *take(size_t size) {
    size_t room = (size + 2 * ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    size_t at = atomic_fetch_add(&used, room);
    if (at + room > sizeof arena)
        return NULL;
    memcpy(arena + at, &size, sizeof size);
    return arena + at + ALIGNMENT;
}

void *malloc(size_t size) {
    return take(size);
}

void free(void *block) {}

void *calloc(size_t count, size_t size) {
    return take(count * size);
}

void *realloc(void *old, size_t size) {
    size_t old_size = 0;
    void *block = take(size);
    if (old && block) {
        memcpy(&old_size, (char *)old - ALIGNMENT, sizeof old_size);
        memcpy(block, old, old_size < size ? old_size : size);
    }
    return block;
}
