/* Threads that do little but take one mutex, each time for microseconds. The twin has a mutex for
 * each. One core is enough for the twin, whose threads pause. */
#include "gallery/serving.h"

static pthread_mutex_t stats_locks[4];
static bool sick;

KEEP_NAME static void count_hit(pthread_mutex_t *lock) {
    pthread_mutex_lock(lock);
    for (volatile int step = 0; step < 20000; step++) {
    }
    pthread_mutex_unlock(lock);
    STAY();
}

static void *counter(void *number) {
    for (int hits = 1;; hits++) {
        count_hit(&stats_locks[sick ? 0 : as_number(number)]);
        if (!sick && hits % 20 == 0)
            SLEEP(20);
    }
    return NULL;
}

int main(int argc, char **argv) {
    sick = is_sick(argv);
    for (int i = 0; i < 4; i++)
        start_named("counter", counter, i);
    rest();
}
