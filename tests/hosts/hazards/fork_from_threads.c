/* Forks while other threads allocate and contend for a mutex. Each child allocates, then exits or
 * execs, and must end promptly with the expected status. */
#include "../host.h"

#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int stop;

static void *busy(void *arg) {
    while (!stop) {
        work(20e-6);
        pthread_mutex_lock(&lock);
        work(20e-6);
        pthread_mutex_unlock(&lock);
    }
    return arg;
}

int main(void) {
    pthread_t a = start(busy, NULL), b = start(busy, NULL);
    double end = now() + 1.2;
    for (int i = 0; now() < end; i++) {
        pid_t pid = fork();
        CHECK(pid >= 0, "fork: %m");
        if (pid == 0) {
            alarm(5); /* Ends a child that is stuck. */
            work(0.002);
            if (i % 3 == 0)
                _exit(7);
            if (i % 3 == 1)
                exit(7);
            execl("/bin/sh", "sh", "-c", "exit 7", (char *)NULL);
            _exit(127);
        }
        reap(pid, 7, "the child");
    }
    stop = 1;
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    puts("ok");
    return 0;
}
