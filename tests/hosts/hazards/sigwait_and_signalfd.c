/* Blocks every signal and collects the ones it sends itself by sigwait and by signalfd.
 * It must receive exactly those, and no other thread may take them. */
#include "../host.h"

#include <sys/signalfd.h>

int main(void) {
    const int signals[] = {SIGTERM, SIGUSR1, SIGHUP, SIGRTMIN, SIGRTMAX};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    CHECK(fd >= 0, "signalfd: %m");

    for (int i = 0; i < 60; i++) {
        struct signalfd_siginfo info;
        int sent = signals[i % 5], got = 0;
        kill(getpid(), sent);
        work(0.02);
        if (i % 2)
            CHECK(sigwait(&all, &got) == 0, "sigwait failed");
        else if (read(fd, &info, sizeof info) == sizeof info)
            got = info.ssi_signo;
        CHECK(got == sent, "sent signal %d, received %d", sent, got);
        CHECK(read(fd, &info, sizeof info) < 0, "received stray signal %u", info.ssi_signo);
    }
    puts("ok");
    return 0;
}
