/* Runs its own ITIMER_PROF at 50 Hz for 0.8 s of CPU time, then stops it and restores the default.
 * It must get about 40 ticks while the timer runs and none afterwards. */
#include "../host.h"

#include <stdatomic.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks;

static void on_tick(int sig) {
    (void)sig;
    ticks++;
}

static void use_cpu(double seconds) {
    clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC);
    while (clock() < end)
        work(0.005);
}

int main(void) {
    struct itimerval on = {{0, 20000}, {0, 20000}}, off = {{0, 0}, {0, 0}};
    signal(SIGPROF, on_tick);
    CHECK(setitimer(ITIMER_PROF, &on, NULL) == 0, "setitimer: %m");
    use_cpu(0.8);
    CHECK(setitimer(ITIMER_PROF, &off, &on) == 0, "setitimer: %m");
    int seen = ticks;
    CHECK(on.it_interval.tv_usec == 20000, "the interval became %ld us",
          (long)on.it_interval.tv_usec);
    CHECK(seen >= 20 && seen <= 55, "%d ticks, expected about 40", seen);
    use_cpu(0.15);
    CHECK(ticks == seen, "%d ticks after the timer stopped", ticks - seen);
    CHECK(signal(SIGPROF, SIG_DFL) == on_tick, "the handler was replaced");
    use_cpu(0.15);
    puts("ok");
    return 0;
}
