/* A parser whose heap malloc trims after each document and grows for the next. The
 * twin raises the threshold for trimming. */
#include "growth.h"

#include <malloc.h>

enum { NODES = 400 };

KEEP_NAME static void parse_document(void) {
    void *nodes[NODES];
    for (int i = 0; i < NODES; i++) {
        nodes[i] = NEW_BLOCK(16 * KIB);
        spin(2000);
    }
    for (int i = 0; i < NODES; i++)
        free(nodes[i]);
}

int main(int argc, char **argv) {
    if (has_argument(argv, "healthy"))
        mallopt(M_TRIM_THRESHOLD, 64 * MIB);
    say_ready();
    for (;; sleep_ms(4))
        parse_document();
}
