/* One server in several releases, none of which is wrong by itself. Its steps share one helper.
 *
 *   slower  check_rules does five times the work; with "later", only after five seconds
 *   busier  three times the requests come
 *   larger  load_prices keeps ten times as much
 */
#include "growth.h"

#include <poll.h>
#include <sys/timerfd.h>

enum { STEP_US = 600 };

static void *volatile prices;

/* By the thread's own clock, so that a step costs the same on any machine. */
KEEP_NAME static void compute(long microseconds) {
    struct timespec time;
    long until = 0, at;
    do {
        spin(2000);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        at = time.tv_sec * 1000000 + time.tv_nsec / 1000;
        until = until ?: at + microseconds;
    } while (at < until);
}

KEEP_NAME static void load_prices(size_t size) {
    prices = NEW_BLOCK(size);
}

KEEP_NAME static void decode_order(void) {
    compute(STEP_US);
}

KEEP_NAME static void check_rules(long rules) {
    compute(rules * STEP_US);
}

KEEP_NAME static void render_receipt(void) {
    compute(2 * STEP_US);
}

int main(int argc, char **argv) {
    struct timespec period = {0, has_argument(argv, "busier") ? 5100000 : 15300000};
    struct pollfd requests = {timerfd_create(CLOCK_MONOTONIC, 0), POLLIN};
    timerfd_settime(requests.fd, 0, &(struct itimerspec){period, period}, NULL);
    double slower_from = now() + (has_argument(argv, "later") ? 5 : 0);
    load_prices(has_argument(argv, "larger") ? 80 * MIB : 8 * MIB);
    say_ready();
    for (long count; poll(&requests, 1, -1) == 1 && read(requests.fd, &count, sizeof count) > 0;) {
        decode_order();
        check_rules(has_argument(argv, "slower") && now() >= slower_from ? 5 : 1);
        render_receipt();
    }
}
