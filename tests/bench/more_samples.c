/* Preloaded before the probes, has them sample the main thread HASTE times as often. A CPU timer
 * cannot beat the kernel's tick, so this adds one on the wall clock that sends the same signal. */
#include "../hosts/host.h"

#include <signal.h>
#include <stdint.h>

#ifndef HASTE
#define HASTE 1
#endif

enum { SAMPLE_NS = 1000000000 / 99 / HASTE };

__attribute__((constructor)) static void add_timer(void) {
    static const char task[] = "signal: 23/";
    char timers[1024] = "";
    FILE *file = fopen("/proc/self/timers", "r");
    CHECK(file && fread(timers, 1, sizeof timers - 1, file) && strstr(timers, task),
          "the probes' timer is not in /proc/self/timers");
    fclose(file);
    uintptr_t mark = strtoull(strstr(timers, task) + strlen(task), NULL, 16);
    struct sigevent delivery = {.sigev_notify = SIGEV_THREAD_ID,
                                .sigev_signo = SIGURG,
                                .sigev_value.sival_ptr = (void *)mark};
    delivery._sigev_un._tid = gettid();
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &delivery, &timer) == 0, "timer_create: %m");
    timer_settime(timer, 0, &(struct itimerspec){{0, SAMPLE_NS}, {0, SAMPLE_NS}}, NULL);
}
