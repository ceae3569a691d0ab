/* Each job's thread waits on a pipe for a result that never comes. In the twin it comes. */
#include "growth.h"

static int results[2];

static void *await_result(void *unused) {
    char result;
    CHECK(read(results[0], &result, 1) == 1, "read: %m");
    return NULL;
}

KEEP_NAME static void submit_job(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, await_result, NULL) == 0, "cannot start a thread");
    pthread_detach(thread);
}

int main(int argc, char **argv) {
    CHECK(pipe(results) == 0, "pipe: %m");
    say_ready();
    for (;; sleep_ms(120)) {
        submit_job();
        if (has_argument(argv, "healthy"))
            CHECK(write(results[1], "", 1) == 1, "write: %m");
    }
}
