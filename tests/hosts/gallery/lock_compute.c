/* Each request sorts an index under one mutex. The twin sorts a copy, and locks to swap it in. */
#include "gallery/serving.h"

static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static bool sick;

KEEP_NAME static void sort_index(void) {
    COMPUTE(3);
}

KEEP_NAME static void update_index(void) {
    if (!sick)
        sort_index();
    pthread_mutex_lock(&index_lock);
    if (sick)
        sort_index();
    pthread_mutex_unlock(&index_lock);
    STAY();
}

static void *connection(void *fd) {
    while (GET(as_number(fd))) {
        update_index();
        (void)PUT(as_number(fd));
    }
    return NULL;
}

int main(int argc, char **argv) {
    sick = is_sick(argv);
    if (!has_argument(argv, "outside"))
        serve_by_threads(listen_as("front"), connection);
    start_clients(6, sick ? 2 : 80);
    rest();
}
