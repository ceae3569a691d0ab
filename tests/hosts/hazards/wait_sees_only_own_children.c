/* Forks children one by one and reaps them with waitpid(-1).
 * Waits and SIGCHLD must name only those children, and ECHILD must follow each one. */
#include "../host.h"

#include <sched.h>
#include <stdatomic.h>

static volatile sig_atomic_t notices, last_sender;

static void on_child(int sig, siginfo_t *info, void *context) {
    (void)sig;
    (void)context;
    last_sender = info->si_pid;
    notices++;
}

int main(void) {
    struct sigaction action = {.sa_sigaction = on_child, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGCHLD, &action, NULL);
    expect_no_children();
    for (int i = 1; i <= 20; i++) {
        pid_t pid = fork();
        CHECK(pid >= 0, "fork: %m");
        if (pid == 0) {
            work(0.02);
            expect_no_children();
            exit(100 + i);
        }
        int status;
        pid_t reaped = waitpid(-1, &status, 0);
        CHECK(reaped == pid, "reaped %d instead of %d", (int)reaped, (int)pid);
        CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 100 + i, "child status %#x", status);
        work(0.035);
        for (double end = now() + 1; notices < i && now() < end;)
            sched_yield();
        CHECK(notices == i && last_sender == pid, "%d SIGCHLDs for %d children, the last from %d",
              notices, i, last_sender);
        expect_no_children();
    }
    puts("ok");
    return 0;
}
