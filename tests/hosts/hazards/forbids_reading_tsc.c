/* Has the kernel make every read of the time stamp counter fault, as sandboxes and replaying
 * debuggers do, and then computes without reading it. It must live, and the setting must hold. */
#include "../host.h"

#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* By system call: libc's clock_gettime would read the counter. */
static double raw_now(void) {
    struct timespec t;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) static void compute(double seconds) {
    double end = raw_now() + seconds;
    while (raw_now() < end)
        for (volatile int spin = 0; spin < 2000; spin++) {
        }
}

int main(void) {
    compute(0.3);
    bool is_supported = prctl(PR_SET_TSC, PR_TSC_SIGSEGV, 0, 0, 0) == 0;
    compute(1.2);
    int mode = 0;
    prctl(PR_GET_TSC, &mode, 0, 0, 0);
    CHECK(!is_supported || mode == PR_TSC_SIGSEGV, "the counter can be read again");
    puts("ok");
    return 0;
}
