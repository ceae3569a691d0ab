/* A request is written in two pieces, so Nagle's algorithm keeps the second until the peer's
 * delayed ACK of the first: 40 ms. The peer answers at once. The twin sets TCP_NODELAY. */
#include "gallery/serving.h"

KEEP_NAME static void call_cache(int peer) {
    CHECK(PUT(peer), "header: %m");
    CHECK(PUT(peer), "body: %m");
    CHECK(GET(peer), "the peer left");
}

static void *connection(void *fd) {
    char request[2];
    while (recv(as_number(fd), request, 2, MSG_WAITALL) == 2)
        (void)PUT(as_number(fd));
    return NULL;
}

static int cache;

static void handle_request(void) {
    call_cache(cache);
    STAY();
}

int main(int argc, char **argv) {
    if (has_argument(argv, "outside")) {
        start_clients(2, 15);
        serve_by_threads(listen_as("cache"), connection);
    }
    cache = connect_with("cache");
    int no_delay = !is_sick(argv);
    setsockopt(cache, IPPROTO_TCP, TCP_NODELAY, &no_delay, sizeof no_delay);
    serve_by_epoll(listen_as("front"), handle_request);
}
