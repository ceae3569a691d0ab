/* Forks in a signal handler, and lets the child return into the hook that the signal interrupted.
 * With "_Fork", no fork handler runs. */
#include "../host.h"

#include <sys/epoll.h>
#include <sys/time.h>

enum { FORKS = 150 };

static pid_t (*make_child)(void);
static volatile sig_atomic_t is_child, forks;

static void on_alarm(int number) {
    (void)number;
    pid_t pid = make_child();
    is_child = pid == 0;
    if (pid)
        reap(pid, 0, "a child that returned from the handler");
    forks++;
}

int main(int argc, char **argv) {
    (void)argc;
    int epoll = epoll_create1(0);
    make_child = has_argument(argv, "_Fork") ? _Fork : fork;
    signal(SIGALRM, on_alarm);
    work(0.3);
    for (int round = 0; round < FORKS; round++) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300}, NULL);
        while (forks == round)
            epoll_wait(epoll, &(struct epoll_event){0}, 1, 0);
        if (is_child)
            _exit(0);
    }
    puts("ok");
    return 0;
}
