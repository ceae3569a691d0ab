/* A daemon that computes in `in_daemon` now and then, and writes its pid to the first argument.
 *   twice  it forks twice
 *   waits  the launcher waits until the daemon is ready
 *   stays  it does not fork at all */
#include "../host.h"

KEEP_NAME static void in_daemon(void) {
    work(0.05);
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    int ready[2];
    CHECK(argc > 1 && pipe(ready) == 0, "usage: %s FILE [twice] [waits] [stays]", argv[0]);
    if (!has_argument(argv, "stays") && fork() != 0) {
        close(ready[1]);
        return has_argument(argv, "waits") && read(ready[0], &(char){0}, 1) != 1;
    }
    setsid();
    if (has_argument(argv, "twice") && fork() != 0)
        _exit(0);
    expect_no_children();
    FILE *file = fopen(argv[1], "w");
    CHECK(file && fprintf(file, "%d\n", getpid()) > 0 && fclose(file) == 0, "%s: %m", argv[1]);
    CHECK(write(ready[1], "", 1) == 1, "write: %m");
    for (;;) {
        usleep(100000);
        in_daemon();
    }
}
