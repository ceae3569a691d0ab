/* Two threads wait for a pool's only permit, while a third waits for work. */
#include "steps.h"

#include <semaphore.h>

static sem_t pool, jobs;

KEEP_NAME static void *borrows(void *unused) {
    sem_wait(&pool);
    sem_post(&pool);
    return used(NULL);
}

KEEP_NAME static void *awaits_job(void *unused) {
    sem_wait(&jobs);
    return used(NULL);
}

int main(void) {
    sem_init(&pool, 0, 1);
    sem_init(&jobs, 0, 0);
    sem_wait(&pool);
    pthread_t threads[] = {start(borrows, NULL), start(borrows, NULL), start(awaits_job, NULL)};
    usleep(800000);
    sem_post(&pool);
    sem_post(&jobs);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}
