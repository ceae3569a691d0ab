/* An allocator of the program's own, in one large reservation. The twin resets it after each batch.
 */
#include "growth.h"

#include <sys/mman.h>

enum { ROW_SIZE = 24 * KIB, ROWS_A_BATCH = 250 };

static char *region;
static size_t used;

KEEP_NAME static void stage_row(void) {
    TOUCH(region + used, ROW_SIZE);
    used += ROW_SIZE;
}

int main(int argc, char **argv) {
    region = mmap(NULL, 4096UL * MIB, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(region != MAP_FAILED, "mmap: %m");
    say_ready();
    for (long row = 1;; row++, sleep_ms(10)) {
        stage_row();
        if (row % ROWS_A_BATCH == 0 && has_argument(argv, "healthy"))
            used = 0;
    }
}
