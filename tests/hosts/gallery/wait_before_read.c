/* A parent waits for its child to end before it reads what the child writes. The twin reads
 * first. Both have one name. */
#include "gallery/serving.h"

KEEP_NAME static void dump_table(int fd) {
    static char rows[1 << 20];
    SLEEP(100);
    CHECK(write(fd, rows, sizeof rows) > 0, "write: %m");
}

KEEP_NAME static void export_table(bool sick) {
    static char rows[1 << 16];
    int ends[2];
    CHECK(pipe(ends) == 0, "pipe: %m");
    pid_t child = fork();
    close(ends[child != 0]);
    if (!child) {
        dump_table(ends[1]);
        _exit(0);
    }
    if (sick)
        waitpid(child, NULL, 0);
    while (read(ends[0], rows, sizeof rows) > 0) {
    }
    waitpid(child, NULL, 0);
    close(ends[0]);
}

int main(int argc, char **argv) {
    for (;; SLEEP(400))
        export_table(is_sick(argv));
}
