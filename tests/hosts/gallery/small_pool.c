/* Requests queue on a condition variable for the one connection to a peer, which is quick enough.
 * The twin has one for each. */
#include "gallery/serving.h"

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_spare = PTHREAD_COND_INITIALIZER;
static int spares[8], spare_count;

KEEP_NAME static int borrow_connection(void) {
    pthread_mutex_lock(&pool_lock);
    while (!spare_count)
        pthread_cond_wait(&has_spare, &pool_lock);
    int peer = spares[--spare_count];
    pthread_mutex_unlock(&pool_lock);
    return peer;
}

KEEP_NAME static void load_row(void) {
    int peer = borrow_connection();
    CHECK(PUT(peer) && GET(peer), "the peer left");
    pthread_mutex_lock(&pool_lock);
    spares[spare_count++] = peer;
    pthread_cond_signal(&has_spare);
    pthread_mutex_unlock(&pool_lock);
}

static void *connection(void *fd) {
    while (GET(as_number(fd))) {
        load_row();
        (void)PUT(as_number(fd));
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (has_argument(argv, "outside")) {
        start_clients(8, 15);
        be_peer(listen_as("rows"), 6);
    }
    while (spare_count < (is_sick(argv) ? 1 : 8))
        spares[spare_count++] = connect_with("rows");
    serve_by_threads(listen_as("front"), connection);
}
