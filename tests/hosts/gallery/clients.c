/* Makes a client, with its own threads and buffers, for each batch, and closes none. The twin
 * closes all of them after every third. */
#include "growth.h"

#include <semaphore.h>

enum { THREADS_A_CLIENT = 6, CLIENTS_A_ROUND = 3 };

static sem_t closing;

static void *run_io(void *unused) {
    void *buffer = NEW_BLOCK(100 * KIB);
    sem_wait(&closing);
    free(buffer);
    return NULL;
}

KEEP_NAME static void new_client(pthread_t *threads) {
    for (int i = 0; i < THREADS_A_CLIENT; i++)
        CHECK(pthread_create(&threads[i], NULL, run_io, NULL) == 0, "cannot start a thread");
}

int main(int argc, char **argv) {
    enum { THREADS = CLIENTS_A_ROUND * THREADS_A_CLIENT };
    sem_init(&closing, 0, 0);
    say_ready();
    for (;;) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i += THREADS_A_CLIENT, sleep_ms(1200))
            new_client(&threads[i]);
        if (!has_argument(argv, "healthy"))
            continue;
        for (int i = 0; i < THREADS; i++)
            sem_post(&closing);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
}
