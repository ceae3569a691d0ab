/* A server and its clients in one process, joined by TCP. Now and then the loop stalls to compact
 * its log, which the twin does in small steps. */
#include "gallery/serving.h"

static bool sick;

KEEP_NAME static void compact_log(double ms) {
    COMPUTE(ms);
}

KEEP_NAME static void append_entry(void) {
    static int entries;
    if (++entries % 100 == 0)
        compact_log(sick ? 300 : 2);
    STAY();
}

int main(int argc, char **argv) {
    sick = is_sick(argv);
    start_clients(8, 60);
    serve_by_epoll(listen_as("front"), append_entry);
}
