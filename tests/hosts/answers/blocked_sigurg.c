/* Works with SIGURG blocked and pending, and takes it from a signalfd, as PostgreSQL does. */
#include "answer.h"

#include <sys/signalfd.h>

NAMED static double answer_query(void) {
    return COMPUTE(0.05);
}

int main(void) {
    sigset_t wake;
    struct signalfd_siginfo info;
    sigemptyset(&wake);
    sigaddset(&wake, SIGURG);
    sigprocmask(SIG_BLOCK, &wake, NULL);
    int latch = signalfd(-1, &wake, SFD_NONBLOCK);
    double spent = 0;
    for (int i = 0; i < 20; i++) {
        kill(getpid(), SIGURG);
        spent += answer_query();
        CHECK(read(latch, &info, sizeof info) > 0 && info.ssi_code == SI_USER,
              "not its own signal");
        CHECK(read(latch, &info, sizeof info) < 0, "a stray signal");
    }
    printf("answer_query %f\n", spent);
    return 0;
}
