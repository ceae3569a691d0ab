/* An event loop runs a slow command for each request. The twin leaves that to a timer. */
#include "gallery/serving.h"

KEEP_NAME static void make_thumbnail(void) {
    CHECK(system("exec sleep 0.2") == 0, "it failed");
}

static void handle_request(void) {
    make_thumbnail();
    STAY();
}

static void queue_request(void) {
    COMPUTE(0.1);
}

static void *timer(void *unused) {
    for (;; SLEEP(100))
        make_thumbnail();
    return NULL;
}

int main(int argc, char **argv) {
    if (has_argument(argv, "outside")) {
        start_clients(3, 30);
        rest();
    }
    if (!is_sick(argv))
        start_named("timer", timer, 0);
    serve_by_epoll(listen_as("front"), is_sick(argv) ? handle_request : queue_request);
}
