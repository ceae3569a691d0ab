/* Run with a quota of a fifth of a core, it wants much more. The twin wants less. */
#include "gallery/serving.h"

KEEP_NAME static void score_request(void) {
    COMPUTE(2);
}

int main(int argc, char **argv) {
    if (!has_argument(argv, "outside"))
        serve_by_epoll(listen_as("front"), score_request);
    start_clients(2, is_sick(argv) ? 4 : 100);
    rest();
}
