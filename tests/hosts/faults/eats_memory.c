/* Leaks 2 MiB a second, until it is killed. */
#include "../host.h"

enum { BLOCK_BYTES = 32 << 10, BLOCKS_A_SECOND = 64 };

static void *volatile last;

KEEP_NAME static void keep_forever(void) {
    last = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
}

int main(void) {
    for (;;) {
        keep_forever();
        usleep(1000000 / BLOCKS_A_SECOND);
    }
}
