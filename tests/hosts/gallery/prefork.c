/* Forked workers that keep something of each request. The twin replaces each after a few seconds.
 */
#include "growth.h"

enum { WORKERS = 3 };

static void *volatile last_script;

KEEP_NAME static void compile_script(void) {
    last_script = NEW_BLOCK(20 * KIB);
}

static void fork_worker(long most_requests) {
    pid_t pid = fork();
    CHECK(pid >= 0, "fork: %m");
    if (pid > 0)
        return;
    for (long served = 0; served != most_requests; served++) {
        compile_script();
        sleep_ms(10);
    }
    _exit(0);
}

int main(int argc, char **argv) {
    bool healthy = has_argument(argv, "healthy");
    for (int i = 1; i <= WORKERS; i++)
        fork_worker(healthy ? 100 * i : -1);
    say_ready();
    while (wait(NULL) > 0)
        fork_worker(300);
}
