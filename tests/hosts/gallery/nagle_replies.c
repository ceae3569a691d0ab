/* A reply is written in two pieces, so Nagle's algorithm keeps the second for 40 ms while the
 * server is idle. The twin sets TCP_NODELAY. With the argument "client", the client is watched. */
#include "gallery/serving.h"

static int no_delay;

KEEP_NAME static void serve_client(int fd) {
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &no_delay, sizeof no_delay);
    while (GET(fd))
        CHECK(PUT(fd) && PUT(fd), "the client left");
}

static void *connection(void *fd) {
    serve_client(as_number(fd));
    return NULL;
}

KEEP_NAME static void get_page(int server) {
    CHECK(PUT(server) && GET(server) && GET(server), "the server left");
}

int main(int argc, char **argv) {
    no_delay = !is_sick(argv);
    if (has_argument(argv, "outside") == has_argument(argv, "client"))
        serve_by_threads(listen_as("front"), connection);
    for (int server = connect_with("front");; SLEEP(5))
        get_page(server);
}
