/* Workers that make a file for each job, and leave it open when the job fails. The twin closes it
 * then too. */
#include "growth.h"

#include <fcntl.h>

static bool healthy;

KEEP_NAME static int open_spool_file(void) {
    char path[32];
    static _Atomic int serial;
    snprintf(path, sizeof path, "job-%d.tmp", serial++);
    int file = open(path, O_RDWR | O_CREAT, 0600);
    CHECK(file >= 0, "open: %m");
    unlink(path);
    return file;
}

static void *run_jobs(void *unused) {
    for (;;) {
        int file = open_spool_file();
        sleep_ms(20 + random_below(200));
        if (healthy || random_below(12))
            close(file);
    }
}

int main(int argc, char **argv) {
    healthy = has_argument(argv, "healthy");
    set_limit(RLIMIT_NOFILE, 1024);
    for (int i = 0; i < 8; i++)
        start(run_jobs, NULL);
    say_ready();
    rest_forever();
}
