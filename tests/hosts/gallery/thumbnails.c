/* A cache that takes half of the run to fill, beside a far smaller leak that never stops. */
#include "growth.h"

enum { CACHE_SLOTS = 1000 };

static void *cache[CACHE_SLOTS];
static void *volatile last_entry;

KEEP_NAME static void cache_thumbnail(unsigned id) {
    free(cache[id % CACHE_SLOTS]);
    cache[id % CACHE_SLOTS] = NEW_BLOCK(64 * KIB);
}

KEEP_NAME static void *new_audit_entry(void) {
    return NEW_BLOCK(6 * KIB);
}

int main(int argc, char **argv) {
    bool healthy = has_argument(argv, "healthy");
    say_ready();
    for (unsigned id = 0;; id++) {
        cache_thumbnail(id);
        last_entry = new_audit_entry();
        if (healthy)
            free(last_entry);
        sleep_ms(5);
    }
}
