/* An event loop rebuilds its table all at once. The twin does a little with each request. */
#include "gallery/serving.h"

static bool sick;

KEEP_NAME static void rehash_table(double ms) {
    COMPUTE(ms);
}

KEEP_NAME static void insert_key(void) {
    static int keys;
    COMPUTE(0.1);
    if (!sick || ++keys % 400 == 0)
        rehash_table(sick ? 200 : 0.5);
    STAY();
}

int main(int argc, char **argv) {
    sick = is_sick(argv);
    if (!has_argument(argv, "outside"))
        serve_by_epoll(listen_as("front"), insert_key);
    start_clients(4, 15);
    rest();
}
