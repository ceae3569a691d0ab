/* A thread for each job, which ends and is never joined. The twin detaches them. */
#include "growth.h"

static void *run_job(void *unused) {
    sleep_ms(20);
    return NULL;
}

KEEP_NAME static void start_job(bool detaches) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run_job, NULL) == 0, "cannot start a thread");
    if (detaches)
        pthread_detach(thread);
}

int main(int argc, char **argv) {
    say_ready();
    for (;; sleep_ms(100))
        start_job(has_argument(argv, "healthy"));
}
