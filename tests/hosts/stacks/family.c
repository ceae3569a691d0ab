/* A thread waits for a mutex that main holds. After a line of input, a new thread and a child
 * compute. With "private", the process forbids ptrace access. */
#include "../answers/answer.h"

#include <sys/prctl.h>

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

KEEP_NAME static void *waiter(void *arg) {
    pthread_setname_np(pthread_self(), "waiter");
    pthread_mutex_lock(&held);
    return arg;
}

KEEP_NAME static void *new_thread(void *arg) {
    COMPUTE(0.2);
    return arg;
}

KEEP_NAME static void new_child(void) {
    COMPUTE(0.2);
    _exit(0);
}

int main(int argc, char **argv) {
    prctl(PR_SET_DUMPABLE, !has_argument(argv, "private"));
    pthread_mutex_lock(&held);
    start(waiter, NULL);
    puts("started");
    fflush(stdout);
    getchar();
    pthread_join(start(new_thread, NULL), NULL);
    pid_t child = fork();
    if (child == 0)
        new_child();
    reap(child, 0, "the child");
    stand_by();
    return 0;
}
