/* An event loop with more requests than one core can match. The twin has few. */
#include "gallery/serving.h"

KEEP_NAME static void match_rules(void) {
    COMPUTE(2);
}

KEEP_NAME static void handle_request(void) {
    match_rules();
    COMPUTE(0.1);
}

int main(int argc, char **argv) {
    if (!has_argument(argv, "outside"))
        serve_by_epoll(listen_as("front"), handle_request);
    start_clients(12, is_sick(argv) ? 0 : 200);
    rest();
}
