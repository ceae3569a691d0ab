/* Parks 2000 threads on a condition variable under a limit of 1024 descriptors while main computes.
 * All must start and finish, and the program must still be able to open 900 files. */
#include "../host.h"

#include <fcntl.h>
#include <sys/resource.h>

enum { THREADS = 2000, FILES = 900 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_parked = PTHREAD_COND_INITIALIZER, release = PTHREAD_COND_INITIALIZER;
static int parked, released;

static void *park(void *arg) {
    pthread_mutex_lock(&lock);
    if (++parked == THREADS)
        pthread_cond_signal(&all_parked);
    while (!released)
        CHECK(pthread_cond_wait(&release, &lock) == 0, "pthread_cond_wait failed");
    parked--;
    pthread_mutex_unlock(&lock);
    return arg;
}

int main(void) {
    static pthread_t threads[THREADS];
    struct rlimit limit = {1024, 1024};
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0, "setrlimit: %m");
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 64 * 1024);
    for (int i = 0; i < THREADS; i++) {
        int rc = pthread_create(&threads[i], &attr, park, NULL);
        CHECK(rc == 0, "thread %d: %s", i, strerror(rc));
    }
    pthread_mutex_lock(&lock);
    while (parked < THREADS)
        pthread_cond_wait(&all_parked, &lock);
    pthread_mutex_unlock(&lock);

    work(1.0);
    for (int i = 0; i < FILES; i++)
        CHECK(open("/dev/null", O_RDONLY) >= 0, "open number %d: %m", i);

    pthread_mutex_lock(&lock);
    released = 1;
    pthread_cond_broadcast(&release);
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK(parked == 0, "%d threads never left the wait", parked);
    puts("ok");
    return 0;
}
