/* Fills 16 MiB within about 0.2 s of its start, and holds it for a second. */
#include "host.h"

KEEP_NAME static void fill_table(void) {
    static void *volatile kept;
    kept = memset(malloc(128 << 10), 1, 128 << 10);
    spin(1);
}

int main(void) {
    for (int step = 0; step < 128; step++) {
        fill_table();
        usleep(1000);
    }
    sleep(1);
    return 0;
}
