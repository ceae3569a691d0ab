/* A buffer that doubles whenever it is full. The twin is a ring of a fixed size, which is allocated
 * at the start and touched as it fills. */
#include "growth.h"

enum { ENTRY_SIZE = 32 * KIB, RING_SIZE = 48 * MIB };

static char *journal;
static size_t used, capacity;

KEEP_NAME static void append_entry(bool is_ring) {
    if (used == capacity && is_ring) {
        used = 0;
    } else if (used == capacity) {
        capacity *= 2;
        char *grown = realloc(journal, capacity);
        CHECK(grown, "out of memory");
        journal = grown;
    }
    TOUCH(journal + used, ENTRY_SIZE);
    used += ENTRY_SIZE;
}

int main(int argc, char **argv) {
    bool healthy = has_argument(argv, "healthy");
    capacity = healthy ? RING_SIZE : ENTRY_SIZE;
    journal = malloc(capacity);
    CHECK(journal, "out of memory");
    say_ready();
    for (;; sleep_ms(10))
        append_entry(healthy);
}
