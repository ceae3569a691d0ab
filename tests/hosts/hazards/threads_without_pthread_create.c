/* Computes in threads that no wrapper of pthread_create sees. By argument they come from a raw
 * "clone", from "c11" thrd_create, or from a SIGEV_THREAD "timer". Each must run to its end. */
#include "../host.h"

#include <linux/futex.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <threads.h>

static atomic_int stop, finished;
static sem_t notified;

/* It shares its maker's thread-local storage, so it must keep out of libc. */
static int raw_body(void *arg) {
    (void)arg;
    while (!stop)
        spin(5000);
    finished++;
    return 0;
}

static void run_clone(void) {
    static _Alignas(16) char stack[64 * 1024];
    static volatile pid_t tid;
    const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                      CLONE_SYSVSEM | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    stop = 0;
    CHECK(clone(raw_body, stack + sizeof stack, flags, NULL, &tid, NULL, &tid) > 0, "clone: %m");
    work(0.3);
    stop = 1;
    for (pid_t seen; (seen = tid) != 0;)
        syscall(SYS_futex, &tid, FUTEX_WAIT, seen, NULL);
}

static int c11_body(void *exits) {
    work(0.3);
    finished++;
    if (exits)
        thrd_exit(-7);
    return -7;
}

static void run_c11(void) {
    thrd_t thread;
    int result = 0;
    CHECK(thrd_create(&thread, c11_body, finished % 2 ? &result : NULL) == thrd_success,
          "thrd_create failed");
    work(0.1);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -7, "thrd_join gave %d", result);
}

static void on_expiry(union sigval value) {
    CHECK(value.sival_int == 42, "the timer's value became %d", value.sival_int);
    work(0.3);
    finished++;
    sem_post(&notified);
}

static void run_timer(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_int = 42};
    event.sigev_notify_function = on_expiry;
    struct itimerspec once = {.it_value.tv_nsec = 1000000};
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0, "timer_create: %m");
    CHECK(timer_settime(timer, 0, &once, NULL) == 0, "timer_settime: %m");
    work(0.1);
    CHECK(sem_wait(&notified) == 0, "sem_wait: %m");
    CHECK(timer_delete(timer) == 0, "timer_delete: %m");
}

int main(int argc, char **argv) {
    (void)argc;
    void (*run)(void) = has_argument(argv, "clone") ? run_clone
                        : has_argument(argv, "c11") ? run_c11
                                                    : run_timer;
    sem_init(&notified, 0, 0);
    for (int i = 1; i <= 4; i++) {
        run();
        CHECK(finished == i, "%d of %d threads finished", (int)finished, i);
    }
    puts("ok");
    return 0;
}
