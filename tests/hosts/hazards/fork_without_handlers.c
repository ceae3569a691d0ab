/* Makes children by _Fork and by the bare system call, so that no fork handler runs. Each
 * allocates beside its parent, and must keep its own timer, whose id the parent may also use. */
#include "../host.h"
#include "../processor.h"

static void run_child(void *inherited) {
    struct sigevent event = {.sigev_notify = SIGEV_NONE};
    struct itimerspec setting = {.it_value.tv_sec = 3600};
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0, "timer_create: %m");
    CHECK(timer_settime(timer, 0, &setting, NULL) == 0, "timer_settime: %m");
    free(inherited);
    work(0.03);
    CHECK(timer_gettime(timer, &setting) == 0 && setting.it_value.tv_sec > 3000,
          "the child's timer was changed");
}

int main(void) {
    double end = now() + 1.2;
    for (int i = 0; now() < end; i++) {
        void *volatile block = malloc(4 << 20);
        pid_t pid = i % 2 ? _Fork() : (pid_t)RAW_FORK();
        CHECK(pid >= 0, "fork: %m");
        if (pid == 0) {
            run_child(block);
            if (i / 2 % 2)
                exit(7);
            _exit(7);
        }
        work(0.03);
        free(block);
        reap(pid, 7, "the child");
    }
    puts("ok");
    return 0;
}
