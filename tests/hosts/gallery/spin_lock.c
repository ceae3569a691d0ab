/* Threads that do little but take one spin lock. The twin has one for each, and pauses. */
#include "gallery/serving.h"

static pthread_spinlock_t locks[3];
static bool sick;

KEEP_NAME static void add_sample(pthread_spinlock_t *lock) {
    pthread_spin_lock(lock);
    COMPUTE(0.2);
    pthread_spin_unlock(lock);
    STAY();
}

static void *sampler(void *number) {
    for (;;) {
        add_sample(&locks[sick ? 0 : as_number(number)]);
        if (!sick)
            SLEEP(3);
    }
    return NULL;
}

int main(int argc, char **argv) {
    sick = is_sick(argv);
    for (int i = 0; i < 3; i++)
        pthread_spin_init(&locks[i], PTHREAD_PROCESS_PRIVATE);
    for (int i = 0; i < 3; i++)
        start_named("sampler", sampler, i);
    rest();
}
