/* Forked workers wait for a record lock that a backup holds most of the time. Beside the twin,
 * the backup holds it for a moment. */
#include <sys/prctl.h>

#include "gallery/serving.h"

static inline __attribute__((always_inline)) void set_lock(int fd, short type) {
    struct flock whole = {.l_type = type};
    CHECK(fcntl(fd, F_SETLKW, &whole) == 0, "fcntl: %m");
}

KEEP_NAME static void save_order(int fd) {
    set_lock(fd, F_WRLCK);
    CHECK(pwrite(fd, "order", 5, 0) == 5, "pwrite: %m");
    set_lock(fd, F_UNLCK);
}

int main(int argc, char **argv) {
    int fd = open("orders.db", O_RDWR | O_CREAT, 0600);
    if (has_argument(argv, "outside")) {
        prctl(PR_SET_NAME, "backup");
        for (;;) {
            set_lock(fd, F_RDLCK);
            SLEEP(is_sick(argv) ? 700 : 1);
            set_lock(fd, F_UNLCK);
            SLEEP(200);
        }
    }
    for (int i = 0; i < 3; i++)
        if (fork() == 0)
            for (;;) {
                save_order(fd);
                SLEEP(15);
            }
    wait(NULL);
}
