/* An event loop writes and syncs a snapshot now and then. The twin leaves that to a thread. */
#include "gallery/serving.h"

enum { EVERY_MS = 1500 };
static bool sick;

/* Goes on for a fixed time, since disks differ a thousandfold. */
KEEP_NAME static void save_snapshot(void) {
    static char page[1 << 16];
    int fd = open("snapshot.db", O_WRONLY | O_CREAT, 0600);
    for (double end = now() + 0.25; now() < end;)
        CHECK(pwrite(fd, page, sizeof page, 0) > 0 && fsync(fd) == 0, "cannot save: %m");
    close(fd);
}

KEEP_NAME static void handle_request(void) {
    static double saved;
    COMPUTE(0.1);
    if (sick && now() > saved + EVERY_MS / 1e3) {
        save_snapshot();
        saved = now();
    }
}

static void *saver(void *unused) {
    for (;;) {
        save_snapshot();
        SLEEP(EVERY_MS);
    }
    return NULL;
}

int main(int argc, char **argv) {
    sick = is_sick(argv);
    if (has_argument(argv, "outside")) {
        start_clients(4, 15);
        rest();
    }
    if (!sick)
        start_named("saver", saver, 0);
    serve_by_epoll(listen_as("front"), handle_request);
}
