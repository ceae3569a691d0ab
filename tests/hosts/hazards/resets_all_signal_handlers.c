/* Resets every signal to its default action and unblocks them all, as service launchers do, then
 * computes. Nobody sends it a signal, so it must survive. */
#include "../host.h"

int main(void) {
    work(0.2);
    for (int sig = 1; sig <= SIGRTMAX; sig++)
        signal(sig, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    CHECK(sigprocmask(SIG_SETMASK, &none, NULL) == 0, "sigprocmask: %m");
    work(1.0);
    puts("ok");
    return 0;
}
