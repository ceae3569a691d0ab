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
    static const char label[] = "signal: ";
    char timers[1024] = "", *rest;
    FILE *file = fopen("/proc/self/timers", "r");
    CHECK(file && fread(timers, 1, sizeof timers - 1, file) && strstr(timers, label),
          "the probes' timer is not in /proc/self/timers");
    fclose(file);
    int number = (int)strtol(strstr(timers, label) + strlen(label), &rest, 10);
    uintptr_t mark = strtoull(rest + 1, NULL, 16);
    struct sigevent delivery = {.sigev_notify = SIGEV_THREAD_ID,
                                .sigev_signo = number,
                                .sigev_value.sival_ptr = (void *)mark};
    delivery._sigev_un._tid = gettid();
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &delivery, &timer) == 0, "timer_create: %m");
    timer_settime(timer, 0, &(struct itimerspec){{0, SAMPLE_NS}, {0, SAMPLE_NS}}, NULL);
}
