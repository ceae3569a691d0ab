/* Cancels threads inside pthread_cond_wait and pthread_cond_timedwait.
 * Each cleanup handler must run once with the mutex held. */
#include "../host.h"

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER, ready = PTHREAD_COND_INITIALIZER;
static int waiting, cleaned;

static void cleanup(void *arg) {
    (void)arg;
    cleaned++;
    CHECK(pthread_mutex_unlock(&lock) == 0, "the cleanup handler does not hold the mutex");
}

static void *waiter(void *timed) {
    struct timespec far = {time(NULL) + 3600, 0};
    pthread_mutex_lock(&lock);
    pthread_cleanup_push(cleanup, NULL);
    waiting++;
    pthread_cond_signal(&ready);
    for (;;) {
        int rc =
            timed ? pthread_cond_timedwait(&never, &lock, &far) : pthread_cond_wait(&never, &lock);
        CHECK(rc == 0, "the wait returned %d", rc);
    }
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    double end = now() + 1.2;
    for (int i = 1; now() < end; i++) {
        pthread_t thread = start(waiter, i % 2 ? &never : NULL);
        pthread_mutex_lock(&lock);
        while (waiting < i)
            pthread_cond_wait(&ready, &lock);
        pthread_mutex_unlock(&lock);
        work(i % 8 * 200e-6);
        void *result;
        pthread_cancel(thread);
        pthread_join(thread, &result);
        CHECK(result == PTHREAD_CANCELED && cleaned == i, "%d cleanups for %d cancellations",
              cleaned, i);
    }
    puts("ok");
    return 0;
}
