/* Parks a thread in each of several waits that end in libc's local functions. */
#include "shapes.h"

#include <pthread.h>
#include <semaphore.h>

static sem_t empty;

static void *plain(void *unused) {
    sem_wait(&empty);
    return NULL;
}

static void *timed(void *unused) {
    sem_timedwait(&empty, &(struct timespec){time(NULL) + 600});
    return NULL;
}

static void *condition(void *unused) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(&never, &mutex);
    return NULL;
}

int main(void) {
    void *(*const waits[])(void *) = {plain, timed, condition};
    sem_init(&empty, 0, 0);
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++)
        CHECK(pthread_create(&(pthread_t){0}, NULL, waits[i], NULL) == 0, "pthread_create");
    stand_by();
    return 0;
}
