/* Enters an empty chroot, drops to an unprivileged user and group, then runs threads. Each step
 * must succeed and hold in every thread; without root, it says so on stderr and passes. */
#include "../host.h"

#include <grp.h>

enum { NOBODY = 65534 };

static int dropped;

static void *worker(void *arg) {
    work(0.8);
    CHECK(!dropped || (geteuid() == NOBODY && getegid() == NOBODY), "a thread kept its privileges");
    return arg;
}

int main(void) {
    work(0.3);
    char jail[] = P_tmpdir "/jail-XXXXXX";
    CHECK(mkdtemp(jail) && chdir(jail) == 0 && rmdir(jail) == 0, "making the jail: %m");
    if (chroot(".") == 0) {
        CHECK(setgroups(0, NULL) == 0, "setgroups: %m");
        CHECK(setgid(NOBODY) == 0, "setgid: %m");
        CHECK(setuid(NOBODY) == 0, "setuid: %m");
        CHECK(setuid(0) < 0 && errno == EPERM, "root could be regained");
        dropped = 1;
    } else {
        CHECK(errno == EPERM, "chroot: %m");
        fprintf(stderr, "not exercised: chroot: %m\n");
    }
    pthread_t thread = start(worker, NULL);
    worker(NULL);
    pthread_join(thread, NULL);
    puts("ok");
    return 0;
}
