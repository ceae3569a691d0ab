/* Workers that give their scratch pages back after each request. The twin does so once a second. */
#include "growth.h"

#include <sys/mman.h>

enum { SCRATCH_SIZE = MIB };

static int requests_a_release;

KEEP_NAME static void fill_scratch(char *scratch) {
    TOUCH(scratch, SCRATCH_SIZE);
    spin(50000);
}

static void *serve(void *unused) {
    char *scratch =
        mmap(NULL, SCRATCH_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(scratch != MAP_FAILED, "mmap: %m");
    for (long request = 0;; request++, sleep_ms(3)) {
        fill_scratch(scratch);
        if (request % requests_a_release == 0)
            madvise(scratch, SCRATCH_SIZE, MADV_DONTNEED);
    }
}

int main(int argc, char **argv) {
    requests_a_release = has_argument(argv, "healthy") ? 300 : 1;
    start(serve, NULL);
    start(serve, NULL);
    say_ready();
    rest_forever();
}
