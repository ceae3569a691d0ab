/* A handler that blocks all signals computes, and then waits with an empty mask in ppoll, pselect
 * or sigsuspend. The first two must time out, and the third must last until the program's own
 * alarm. */
#include "../host.h"

#include <poll.h>
#include <stdbool.h>
#include <sys/select.h>
#include <sys/time.h>

enum { PPOLL, PSELECT, SIGSUSPEND, KINDS };
enum { WAIT_MS = 5 };

static const char *const names[KINDS] = {"ppoll", "pselect", "sigsuspend"};

static volatile sig_atomic_t kind, has_rung, cut[KINDS];

static void on_alarm(int sig) {
    (void)sig;
    has_rung = 1;
}

/* Returns whether the first signal to arrive was the alarm. */
static bool suspend_until_alarm(const sigset_t *mask) {
    int wakings = 0;
    has_rung = 0;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, WAIT_MS * 1000}}, NULL);
    for (; !has_rung; wakings++)
        sigsuspend(mask);
    return wakings == 1;
}

static void on_request(int sig) {
    (void)sig;
    struct timespec timeout = {0, WAIT_MS * 1000000L};
    sigset_t none;
    sigemptyset(&none);
    burn(0.02);
    if (kind == PPOLL)
        cut[kind] += ppoll(NULL, 0, &timeout, &none) != 0;
    else if (kind == PSELECT)
        cut[kind] += pselect(0, NULL, NULL, NULL, &timeout, &none) != 0;
    else
        cut[kind] += !suspend_until_alarm(&none);
}

int main(void) {
    struct sigaction action = {.sa_handler = on_request};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    burn(0.3);

    int rounds = 0, total = 0;
    for (double end = now() + 1.2; now() < end; rounds++)
        for (kind = 0; kind < KINDS; kind++)
            raise(SIGUSR1);
    for (int i = 0; i < KINDS; i++) {
        if (cut[i])
            printf("%s was cut short %d times of %d\n", names[i], cut[i], rounds);
        total += cut[i];
    }
    CHECK(total == 0, "%d waits ended with no signal of the program's", total);
    puts("ok");
    return 0;
}
