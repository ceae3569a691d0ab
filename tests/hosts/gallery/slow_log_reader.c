/* Requests log through stdio to a pipe, whose reader is slow. That of the twin keeps up. */
#include <sys/prctl.h>
#include <sys/stat.h>

#include "gallery/serving.h"

static FILE *access_log;

KEEP_NAME static void log_access(void) {
    fprintf(access_log, "%-2000s\n", "GET /");
    fflush(access_log);
    STAY();
}

static void *connection(void *fd) {
    while (GET(as_number(fd))) {
        log_access();
        (void)PUT(as_number(fd));
    }
    return NULL;
}

int main(int argc, char **argv) {
    mkfifo("log", 0600);
    if (!has_argument(argv, "outside")) {
        access_log = fopen("log", "w");
        serve_by_threads(listen_as("front"), connection);
    }
    prctl(PR_SET_NAME, "log-shipper");
    start_clients(4, 10);
    char text[4096];
    for (int fd = open("log", O_RDONLY); read(fd, text, sizeof text) > 0;)
        if (is_sick(argv))
            SLEEP(60);
}
