/* An event loop that maps and clears a buffer for each reply. The twin clears one that it keeps. */
#include "growth.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/timerfd.h>

enum { BUFFER_SIZE = 1536 * KIB };

KEEP_NAME static void encode_reply(char *buffer) {
    memset(buffer, ' ', BUFFER_SIZE);
}

int main(int argc, char **argv) {
    struct pollfd requests = {timerfd_create(CLOCK_MONOTONIC, 0), POLLIN};
    timerfd_settime(requests.fd, 0, &(struct itimerspec){{0, 2000000}, {0, 2000000}}, NULL);
    char *buffer = NULL;
    say_ready();
    for (long count; poll(&requests, 1, -1) == 1 && read(requests.fd, &count, sizeof count) > 0;) {
        if (!buffer)
            buffer =
                mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(buffer != MAP_FAILED, "mmap: %m");
        encode_reply(buffer);
        if (!has_argument(argv, "healthy")) {
            munmap(buffer, BUFFER_SIZE);
            buffer = NULL;
        }
    }
}
