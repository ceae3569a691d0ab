/* A parent reads its child's stdout, while the child is stuck on a full stderr. The twin reads
 * both. */
#include <sys/prctl.h>

#include "gallery/serving.h"

KEEP_NAME static void print_warning(void) {
    static const char warning[2000] = "warning";
    CHECK(write(STDERR_FILENO, warning, sizeof warning) > 0, "write: %m");
}

KEEP_NAME static void convert(void) {
    prctl(PR_SET_NAME, "converter");
    do {
        print_warning();
        SLEEP(10);
    } while (write(STDOUT_FILENO, "frame\n", 6) > 0);
}

KEEP_NAME static void read_output(int fd) {
    char text[4096];
    while (read(fd, text, sizeof text) > 0) {
    }
}

static void *drain(void *fd) {
    read_output(as_number(fd));
    return NULL;
}

int main(int argc, char **argv) {
    int out[2], err[2];
    CHECK(pipe(out) == 0 && pipe(err) == 0, "pipe: %m");
    bool is_child = fork() == 0;
    close(out[!is_child]);
    close(err[!is_child]);
    if (is_child) {
        dup2(out[1], STDOUT_FILENO);
        dup2(err[1], STDERR_FILENO);
        convert();
        return 0;
    }
    if (!is_sick(argv))
        start_named("drain", drain, err[0]);
    read_output(out[0]);
    return 1;
}
