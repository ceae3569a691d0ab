/* An event loop logs an error under the lock that logging takes. That of the twin is recursive. */
#include "gallery/serving.h"

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

KEEP_NAME static void log_error(void) {
    pthread_mutex_lock(&log_lock);
    pthread_mutex_unlock(&log_lock);
    STAY();
}

KEEP_NAME static void log_request(void) {
    static int lines;
    pthread_mutex_lock(&log_lock);
    if (++lines % 50 == 0)
        log_error();
    pthread_mutex_unlock(&log_lock);
    STAY();
}

int main(int argc, char **argv) {
    if (has_argument(argv, "outside")) {
        start_clients(3, 20);
        rest();
    }
    if (!is_sick(argv))
        log_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    serve_by_epoll(listen_as("front"), log_request);
}
