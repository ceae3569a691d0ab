/* Opens a template for each request, and leaves it open. The twin caches a hundred open files. */
#include "growth.h"

enum { CACHED_FILES = 100 };

KEEP_NAME static FILE *open_template(void) {
    FILE *file = fopen("page.html", "a+");
    CHECK(file, "fopen: %m");
    return file;
}

int main(int argc, char **argv) {
    static FILE *cache[CACHED_FILES];
    set_limit(RLIMIT_NOFILE, 1024);
    say_ready();
    for (int request = 0;; request++, sleep_ms(50)) {
        FILE **slot = &cache[request % CACHED_FILES];
        if (*slot && has_argument(argv, "healthy"))
            fclose(*slot);
        *slot = open_template();
    }
}
