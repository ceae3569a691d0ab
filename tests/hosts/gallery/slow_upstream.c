/* Each request waits for a slow upstream. That of the twin is quick. Both have a subscriber that
 * waits all day, and a timer that sleeps. */
#include "gallery/serving.h"

KEEP_NAME static void query_stock(int peer) {
    CHECK(PUT(peer) && GET(peer), "the peer left");
}

static void *connection(void *fd) {
    int peer = connect_with("stock");
    while (GET(as_number(fd))) {
        query_stock(peer);
        COMPUTE(0.2);
        (void)PUT(as_number(fd));
    }
    return NULL;
}

static void *subscriber(void *unused) {
    int news = connect_with("news");
    (void)PUT(news);
    while (GET(news))
        COMPUTE(1);
    return NULL;
}

static void *timer(void *unused) {
    for (;;) {
        sleep(1);
        COMPUTE(1);
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (has_argument(argv, "outside")) {
        listen_as("news");
        start_clients(4, 20);
        be_peer(listen_as("stock"), is_sick(argv) ? 120 : 0);
    }
    start_named("subscriber", subscriber, 0);
    start_named("timer", timer, 0);
    serve_by_threads(listen_as("front"), connection);
}
