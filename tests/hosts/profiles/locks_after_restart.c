/* Leaves more contended locks than the probes watch, and stops and starts them. Then two locks take
 * turns at one address. Usage: FILE, for the block profile. */
#include "steps.h"

#include <proftop.h>

#define TAKER(name)                           \
    KEEP_NAME static void *name(void *lock) { \
        pthread_mutex_lock(lock);             \
        pthread_mutex_unlock(lock);           \
        return NULL;                          \
    }

TAKER(takes_early)
TAKER(takes_first)
TAKER(takes_second)

static void *contended_lock(void *(*taker)(void *lock)) {
    pthread_mutex_t *lock = malloc(200);
    *lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(lock);
    pthread_t thread = start(taker, lock);
    while (__atomic_load_n(&lock->__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(100);
    usleep(1000);
    pthread_mutex_unlock(lock);
    pthread_join(thread, NULL);
    return lock;
}

int main(int argc, char **argv) {
    for (int i = 0; i < 140; i++)
        used(contended_lock(takes_early));
    proftop_stop();
    CHECK(proftop_start(NULL) == PROFTOP_OK, "%s", proftop_start_error());
    void *first = contended_lock(takes_first);
    uintptr_t address = (uintptr_t)first;
    free(first);
    CHECK((uintptr_t)contended_lock(takes_second) == address, "the address was not used again");
    CHECK(proftop_write_file(proftop_lookup("block"), argv[1]) == PROFTOP_OK, "no profile");
}
