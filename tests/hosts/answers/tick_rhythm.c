/* Keeps a period of the given number of kernel ticks, by the monotonic clock. The other arguments
 * are how far into a period a tick falls, and the seconds to run. A quarter of the period is in
 * first_quarter, and the rest in other_quarters, or with "sleep" asleep. */
#include "answer.h"

static long period, phase;

static long monotonic_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static long into_period(void) {
    return (monotonic_ns() + phase) % period;
}

NAMED static void first_quarter(void) {
    while (into_period() < period / 4)
        spin(500);
}

NAMED static void other_quarters(void) {
    while (into_period() >= period / 4)
        spin(500);
}

int main(int argc, char **argv) {
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    period = (long)((double)tick.tv_nsec * number_argument(argc, argv, 1, 1));
    phase = (long)((double)period * number_argument(argc, argv, 2, 0));
    int sleeps = has_argument(argv, "sleep");
    double first = 0;
    for (double end = now() + number_argument(argc, argv, 3, 5); now() < end;) {
        first -= thread_cpu();
        first_quarter();
        first += thread_cpu();
        if (sleeps)
            sleep_for((double)(period - into_period()) / 1e9);
        else
            other_quarters();
    }
    printf("first_quarter %f\nall %f\n", first, thread_cpu());
    return 0;
}
