/* usage: contention sleeper | storm
 * Threads time their own waits for one mutex. With a sleeper, one thread sleeps while it holds the
 * mutex and the others barely hold it; in a storm all take it as fast as they can. */
#include "steps.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { WAITERS = 6 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_over;
static double waited; /* Guarded by the mutex. */

KEEP_NAME static void take_lock(void) {
    double began = now();
    pthread_mutex_lock(&table_lock);
    waited += now() - began;
}

KEEP_NAME static void *brief_holder(void *is_storm) {
    while (!is_over) {
        take_lock();
        spin(is_storm ? 2000 : 0);
        pthread_mutex_unlock(&table_lock);
        if (!is_storm)
            sleep_for(0.002);
    }
    return NULL;
}

KEEP_NAME static void sleeping_holder(void) {
    for (int round = 0; round < 25; round++) {
        take_lock();
        sleep_for(0.04);
        pthread_mutex_unlock(&table_lock);
        sleep_for(0.005);
    }
}

int main(int argc, char **argv) {
    void *is_storm = has_argument(argv, "storm") ? argv : NULL;
    pthread_t threads[WAITERS];
    for (int i = 0; i < WAITERS; i++)
        threads[i] = start(brief_holder, is_storm);
    if (is_storm)
        sleep_for(2);
    else
        sleeping_holder();
    is_over = true;
    for (int i = 0; i < WAITERS; i++)
        pthread_join(threads[i], NULL);
    printf("waited %f\n", waited);
}
