/* Two threads set errno and then compute, free memory and contend for a mutex.
 * errno must be 0 on entry to main and must survive all three. */
#include "../host.h"

#define ERRNO (*(volatile int *)&errno)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void (*volatile release)(void *) = free;

static void *run(void *arg) {
    double end = now() + 1.2;
    for (int i = 0; now() < end; i++) {
        void *block = malloc(64 + i % 64 * 8192);
        int mark = 1000 + i % 1000;
        ERRNO = mark;
        burn(50e-6);
        CHECK(ERRNO == mark, "errno became %d while computing", errno);
        release(block);
        CHECK(ERRNO == mark, "errno became %d in free", errno);
        pthread_mutex_lock(&lock);
        burn(50e-6);
        pthread_mutex_unlock(&lock);
        CHECK(ERRNO == mark, "errno became %d around a mutex", errno);
    }
    return arg;
}

int main(void) {
    int initial = ERRNO;
    pthread_t thread = start(run, NULL);
    run(NULL);
    pthread_join(thread, NULL);
    CHECK(initial == 0, "errno was %d on entry to main", initial);
    puts("ok");
    return 0;
}
