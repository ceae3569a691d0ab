/* The library of threads_before_start.c. */
#include "../host.h"

#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t threads[2];
static atomic_int running, stop, finished;

static void *brief(void *arg) {
    pthread_mutex_lock(&lock);
    work(100e-6);
    pthread_mutex_unlock(&lock);
    return arg;
}

static void *run(void *starts_threads) {
    running++;
    while (!stop) {
        if (starts_threads)
            pthread_join(start(brief, NULL), NULL);
        brief(NULL);
        work(200e-6);
    }
    finished++;
    return NULL;
}

/* Returns with both threads busy, so that they race with the constructors that follow. */
__attribute__((constructor)) static void start_early(void) {
    threads[0] = start(run, NULL);
    threads[1] = start(run, threads);
    while (running < 2)
        work(100e-6);
}

int early_threads_finish(void) {
    stop = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return finished;
}
