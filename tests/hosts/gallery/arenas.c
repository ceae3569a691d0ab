/* Each thread of a pool builds one large report, and its arena keeps that peak, since a small block
 * outlives the rest. The twin trims. */
#include "growth.h"

#include <malloc.h>

enum { THREADS = 6, ROWS = 8000 };

static bool healthy;
static void *volatile last_summary;

KEEP_NAME static void build_report(void) {
    void *rows[ROWS];
    for (int i = 0; i < ROWS; i++)
        rows[i] = NEW_BLOCK(2 * KIB);
    last_summary = NEW_BLOCK(2 * KIB);
    sleep_ms(300);
    for (int i = 0; i < ROWS; i++)
        free(rows[i]);
}

static void *serve(void *unused) {
    build_report();
    if (healthy)
        malloc_trim(0);
    for (;; sleep_ms(20))
        free(NEW_BLOCK(KIB));
}

int main(int argc, char **argv) {
    healthy = has_argument(argv, "healthy");
    say_ready();
    for (int i = 0; i < THREADS; i++, sleep_ms(200))
        start(serve, NULL);
    rest_forever();
}
