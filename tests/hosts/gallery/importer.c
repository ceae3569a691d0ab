/* An import of which one record in fifty is kept, each pinning its part of the heap. The twin keeps
 * them all, so its memory is as large and in use. */
#include "growth.h"

enum { RECORDS = 200000 };

static void *records[RECORDS];

KEEP_NAME static void import_records(void) {
    for (int i = 0; i < RECORDS; i++)
        records[i] = NEW_BLOCK(400);
}

int main(int argc, char **argv) {
    say_ready();
    sleep_ms(500);
    import_records();
    sleep_ms(1000);
    for (int i = 0; !has_argument(argv, "healthy") && i < RECORDS; i++)
        if (i % 50 != 49)
            free(records[i]);
    for (;; sleep_ms(20))
        free(NEW_BLOCK(200));
}
