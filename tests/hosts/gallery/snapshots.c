/* Forks a snapshot after each batch of writes, so each page faults again when it is next written.
 * The twin takes one every five seconds. */
#include "growth.h"

#include <sys/prctl.h>

enum { TABLE_SIZE = 32 * MIB };

KEEP_NAME static void update_rows(char *table) {
    TOUCH(table, TABLE_SIZE);
}

int main(int argc, char **argv) {
    int batches_a_snapshot = has_argument(argv, "healthy") ? 100 : 1;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    signal(SIGCHLD, SIG_IGN);
    char *table = NEW_BLOCK(TABLE_SIZE);
    say_ready();
    for (long batch = 1;; batch++, sleep_ms(50)) {
        if (batch % batches_a_snapshot == 0 && fork() == 0) {
            sleep_ms(40);
            _exit(0);
        }
        update_rows(table);
    }
}
