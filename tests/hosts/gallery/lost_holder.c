/* A thread ends on an error path with a mutex held. That of the twin unlocks. */
#include "gallery/serving.h"

static pthread_mutex_t config_lock = PTHREAD_MUTEX_INITIALIZER;

static void *loader(void *forgets) {
    pthread_mutex_lock(&config_lock);
    if (!forgets)
        pthread_mutex_unlock(&config_lock);
    return NULL;
}

KEEP_NAME static void read_config(void) {
    pthread_mutex_lock(&config_lock);
    pthread_mutex_unlock(&config_lock);
    STAY();
}

int main(int argc, char **argv) {
    if (has_argument(argv, "outside")) {
        start_clients(2, 20);
        rest();
    }
    pthread_join(start(loader, as_pointer(is_sick(argv))), NULL);
    serve_by_epoll(listen_as("front"), read_config);
}
