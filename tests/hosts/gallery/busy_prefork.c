/* A forked worker takes one connection at a time, and the others queue at the listener. */
#include "gallery/serving.h"

KEEP_NAME static void hash_password(void) {
    COMPUTE(15);
}

static void *visitor(void *pause_ms) {
    for (;;) {
        int fd = connect_with("front");
        (void)(PUT(fd) && GET(fd));
        close(fd);
        SLEEP(as_number(pause_ms));
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (has_argument(argv, "outside")) {
        for (int i = 0; i < 10; i++)
            start_named("visitor", visitor, is_sick(argv) ? 0 : 900 + 31 * i);
        rest();
    }
    int listener = listen_as("front");
    if (fork())
        return wait(NULL) < 0;
    for (;;) {
        int fd = accept(listener, NULL, NULL);
        if (GET(fd))
            hash_password();
        (void)PUT(fd);
        close(fd);
    }
}
