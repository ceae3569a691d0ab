/* Threads make, contend for and free locks, with or without destroying them. The calls keep their
 * results and errno, and write nothing but the lock. */
#include "../host.h"

#include <semaphore.h>
#include <threads.h>

enum { PAIRS = 3, ROUNDS = 400, GUARD = 0x5a };

struct shared {
    unsigned char before[40];
    pthread_mutex_t mutex;
    sem_t taken;
    unsigned char after[40];
};

static void *take(void *argument) {
    struct shared *shared = argument;
    pthread_mutex_lock(&shared->mutex);
    pthread_mutex_unlock(&shared->mutex);
    sem_post(&shared->taken);
    return NULL;
}

static void *churn(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        struct shared *shared = memset(malloc(sizeof *shared), GUARD, sizeof *shared);
        pthread_t taker;
        errno = ENOTTY;
        CHECK(pthread_mutex_init(&shared->mutex, NULL) == 0 && errno == ENOTTY, "init");
        CHECK(sem_init(&shared->taken, 0, 0) == 0 && errno == ENOTTY, "sem_init");
        pthread_mutex_lock(&shared->mutex);
        CHECK(pthread_create(&taker, NULL, take, shared) == 0, "pthread_create");
        CHECK(pthread_mutex_destroy(&shared->mutex) == EBUSY, "a held mutex was destroyed");
        usleep(50);
        pthread_mutex_unlock(&shared->mutex);
        CHECK(sem_wait(&shared->taken) == 0, "sem_wait: %m");
        pthread_join(taker, NULL);
        if (round % 2)
            CHECK(!pthread_mutex_destroy(&shared->mutex) && !sem_destroy(&shared->taken),
                  "destroy");
        CHECK(shared->before[39] == GUARD && shared->after[0] == GUARD, "a stray write");
        free(shared);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[PAIRS];
    pthread_rwlock_t rwlock;
    sem_t semaphore;
    mtx_t c11_mutex;
    CHECK(sem_init(&semaphore, 0, ~0U) == -1 && errno == EINVAL, "too many permits");
    CHECK(!pthread_rwlock_init(&rwlock, NULL) && !pthread_rwlock_destroy(&rwlock), "rwlock");
    CHECK(mtx_init(&c11_mutex, mtx_plain | mtx_recursive) == thrd_success, "mtx_init");
    CHECK(mtx_lock(&c11_mutex) == thrd_success && mtx_trylock(&c11_mutex) == thrd_success, "kind");
    mtx_unlock(&c11_mutex);
    mtx_unlock(&c11_mutex);
    mtx_destroy(&c11_mutex);
    for (int i = 0; i < PAIRS; i++)
        CHECK(pthread_create(&threads[i], NULL, churn, NULL) == 0, "pthread_create");
    for (int i = 0; i < PAIRS; i++)
        pthread_join(threads[i], NULL);
    burn(0.15); /* The threads above are too short to be sampled. */
    puts("ok");
}
