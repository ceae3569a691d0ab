/* A script took a file lock, started a daemon and ended: the daemon still has the lock. Beside
 * the twin, the daemon closed it. */
#include <sys/file.h>
#include <sys/prctl.h>

#include "gallery/serving.h"

KEEP_NAME static void lock_ledger(int fd) {
    CHECK(flock(fd, LOCK_EX) == 0, "flock: %m");
}

static void run_script(bool sick) {
    prctl(PR_SET_NAME, "deploy");
    int fd = open("ledger.lock", O_RDWR | O_CREAT, 0600);
    lock_ledger(fd);
    if (fork())
        _exit(0);
    prctl(PR_SET_NAME, "key-agent");
    if (!sick)
        close(fd);
    close(creat("deployed", 0600));
    rest();
}

int main(int argc, char **argv) {
    if (has_argument(argv, "outside")) {
        if (fork() == 0)
            run_script(is_sick(argv));
        wait(NULL);
        rest();
    }
    while (access("deployed", F_OK) != 0)
        SLEEP(5);
    for (;;) {
        int fd = open("ledger.lock", O_RDWR);
        lock_ledger(fd);
        COMPUTE(1);
        close(fd);
        SLEEP(30);
    }
}
