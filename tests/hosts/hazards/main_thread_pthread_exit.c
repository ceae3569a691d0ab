/* The main thread leaves by pthread_exit while two workers go on.
 * The process must run its exit handlers and end when the last worker does. */
#include "../host.h"

#include <stdatomic.h>

static atomic_int finished;

static void *worker(void *arg) {
    work(1.1);
    finished++;
    return arg;
}

static void report(void) {
    CHECK(finished == 2, "exit began with %d of 2 workers finished", (int)finished);
    puts("ok");
}

int main(void) {
    atexit(report);
    for (int i = 0; i < 2; i++)
        pthread_detach(start(worker, NULL));
    work(0.1);
    pthread_exit(NULL);
}
