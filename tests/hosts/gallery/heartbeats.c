/* Starts a thread for each session, and never tells it to stop. The twin is a pool that grows to
 * its size. */
#include "growth.h"

enum { POOL_SIZE = 32 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t closed = PTHREAD_COND_INITIALIZER;

static void *await_close(void *unused) {
    pthread_mutex_lock(&lock);
    for (;;)
        pthread_cond_wait(&closed, &lock);
}

KEEP_NAME static void start_watcher(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, await_close, NULL) == 0, "cannot start a thread");
    pthread_detach(thread);
}

int main(int argc, char **argv) {
    set_limit(RLIMIT_NPROC, 4000);
    say_ready();
    for (int started = 0;; started++, sleep_ms(160))
        if (started < POOL_SIZE || !has_argument(argv, "healthy"))
            start_watcher();
}
