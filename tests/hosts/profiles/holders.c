/* Two holders with one caller keep another thread waiting, and end with a jump to the unlock. */
#include "steps.h"

#include <semaphore.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held, is_served;

static void *client(void *unused) {
    for (int i = 0; i < 2; i++) {
        sem_wait(&is_held);
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
        sem_post(&is_served);
    }
    return NULL;
}

#define HOLDER(name, milliseconds)                                          \
    KEEP_NAME void name(void) {                                             \
        pthread_mutex_lock(&lock);                                          \
        sem_post(&is_held);                                                 \
        while (__atomic_load_n(&lock.__data.__lock, __ATOMIC_RELAXED) != 2) \
            usleep(200);                                                    \
        usleep(1000 * (milliseconds));                                      \
        pthread_mutex_unlock(&lock);                                        \
    }

HOLDER(holds_long, 60)
HOLDER(holds_briefly, 20)

int main(void) {
    sem_init(&is_held, 0, 0);
    sem_init(&is_served, 0, 0);
    pthread_t thread = start(client, NULL);
    holds_long();
    sem_wait(&is_served);
    holds_briefly();
    pthread_join(thread, NULL);
}
