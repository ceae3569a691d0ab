/* Two forked workers of one name lock two files in opposite orders, beside one that is idle. */
#include <sys/file.h>

#include "gallery/serving.h"

KEEP_NAME static void move_mail(const char *from, const char *to, int pause_ms) {
    int first = open(from, O_RDWR | O_CREAT, 0600), second = open(to, O_RDWR | O_CREAT, 0600);
    flock(first, LOCK_EX);
    SLEEP(pause_ms);
    flock(second, LOCK_EX);
    close(second);
    close(first);
}

int main(int argc, char **argv) {
    const char *boxes[] = {"inbox", "archive"};
    for (int i = 0; i < 2; i++)
        if (fork() == 0)
            for (int first = is_sick(argv) ? i : 0;; SLEEP(30))
                move_mail(boxes[first], boxes[!first], is_sick(argv) ? 200 : 0);
    serve_by_threads(listen_as("front"), peer_connection);
}
