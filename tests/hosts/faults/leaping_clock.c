/* Gives the probes a coarse clock that, after a line of input, leaps ahead by ten minutes as in a
 * freeze: once, or with "always" at every reading. After another line it computes in `thawed`. */
#include "../answers/answer.h"

#include <sys/syscall.h>

static volatile long leaps;
static volatile int keeps_leaping;

int clock_gettime(clockid_t clock, struct timespec *time) {
    long result = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_MONOTONIC_COARSE)
        time->tv_sec += 600 * (leaps += keeps_leaping);
    return (int)result;
}

NAMED static void thawed(void) {
    COMPUTE(0.4);
}

int main(int argc, char **argv) {
    (void)argc;
    COMPUTE(0.05);
    getchar();
    COMPUTE(0.05);
    leaps = 1;
    keeps_leaping = has_argument(argv, "always");
    COMPUTE(keeps_leaping ? 3 : 0.1);
    puts("leapt");
    fflush(stdout);
    getchar();
    thawed();
    return 0;
}
