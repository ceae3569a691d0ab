/* Requests wait for a mutex, whose holder waits for a slow peer. The peer of the twin is quick. */
#include "gallery/serving.h"

static pthread_mutex_t prices_lock = PTHREAD_MUTEX_INITIALIZER;

KEEP_NAME static void fetch_prices(int peer) {
    CHECK(PUT(peer) && GET(peer), "the peer left");
}

static void *refresher(void *unused) {
    int peer = connect_with("prices");
    for (;;) {
        pthread_mutex_lock(&prices_lock);
        fetch_prices(peer);
        pthread_mutex_unlock(&prices_lock);
        SLEEP(100);
    }
    return NULL;
}

KEEP_NAME static void quote(void) {
    pthread_mutex_lock(&prices_lock);
    COMPUTE(0.05);
    pthread_mutex_unlock(&prices_lock);
    STAY();
}

static void *connection(void *fd) {
    while (GET(as_number(fd))) {
        quote();
        (void)PUT(as_number(fd));
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (has_argument(argv, "outside")) {
        start_clients(6, 10);
        be_peer(listen_as("prices"), is_sick(argv) ? 400 : 0);
    }
    start_named("refresher", refresher, 0);
    serve_by_threads(listen_as("front"), connection);
}
