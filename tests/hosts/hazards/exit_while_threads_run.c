/* Calls exit while other threads allocate, lock and start threads: in 20 copies of itself, then in
 * itself. Every process must end promptly with the status it asked for. */
#include "../host.h"

#include <spawn.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *brief(void *arg) {
    pthread_mutex_lock(&lock);
    work(20e-6);
    pthread_mutex_unlock(&lock);
    return arg;
}

static void *forever(void *arg) {
    for (;;) {
        brief(NULL);
        work(50e-6);
        pthread_join(start(brief, NULL), NULL);
    }
    return arg;
}

static void linger(void) {
    work(0.005);
}

static void get_busy(double seconds) {
    atexit(linger);
    for (int i = 0; i < 3; i++)
        pthread_detach(start(forever, NULL));
    work(seconds);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        alarm(5); /* Ends a copy that is stuck. */
        get_busy(0.03);
        exit(7);
    }
    for (int i = 0; i < 20; i++) {
        pid_t pid;
        char *args[] = {argv[0], "copy", NULL};
        CHECK(posix_spawn(&pid, "/proc/self/exe", NULL, NULL, args, environ) == 0,
              "posix_spawn failed");
        reap(pid, 7, "a copy");
    }
    get_busy(0.3);
    puts("ok");
    exit(0);
}
