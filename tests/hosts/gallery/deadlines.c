/* Forgets a few timers a second, while far more sockets come and go. */
#include "growth.h"

#include <sys/timerfd.h>

enum { MOST_SOCKETS = 120 };

static int sockets[MOST_SOCKETS];
static unsigned socket_count;

KEEP_NAME static void resize_sockets(unsigned wanted) {
    while (socket_count < wanted)
        sockets[socket_count++] = socket(AF_UNIX, SOCK_DGRAM, 0);
    while (socket_count > wanted)
        close(sockets[--socket_count]);
}

KEEP_NAME static int arm_deadline(void) {
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    CHECK(timer >= 0, "timerfd_create: %m");
    return timer;
}

int main(int argc, char **argv) {
    say_ready();
    for (;; sleep_ms(330)) {
        resize_sockets(MOST_SOCKETS - random_below(60));
        int timer = arm_deadline();
        if (has_argument(argv, "healthy"))
            close(timer);
    }
}
