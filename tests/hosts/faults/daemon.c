/* Drops privileges where it can, then leaves a daemon that computes in `in_daemon` and execs a
 * copy of itself that computes in `after_exec`. The parents leave at once. */
#include "../host.h"

#include <grp.h>

__attribute__((noinline)) static void in_daemon(void) {
    work(0.25);
    __asm__ volatile("");
}

__attribute__((noinline)) static void after_exec(void) {
    work(0.3);
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    enum { NOBODY = 65534 };
    if (argc > 1) {
        after_exec();
        return 0;
    }
    if (geteuid() == 0)
        CHECK(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0,
              "dropping privileges: %m");
    if (fork() != 0)
        return 0;
    setsid();
    if (fork() != 0)
        _exit(0);
    in_daemon();
    execl(argv[0], argv[0], "again", (char *)NULL);
    return 1;
}
