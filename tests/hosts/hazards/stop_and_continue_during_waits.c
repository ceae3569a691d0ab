/* A child waits in many ways while its parent stops and continues it over and over, as a CPU
 * limiter does. The kernel resumes each of these waits unseen, so none may fail with EINTR. */
#include "waits.h"

#include <sys/prctl.h>

int main(void) {
    burn(0.2);
    pid_t child = fork();
    CHECK(child >= 0, "fork: %m");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
        int cut = wait_in_turns(1.3, true);
        CHECK(cut == 0, "a stop ended %d waits", cut);
        _exit(0);
    }
    int status;
    prctl(PR_SET_TIMERSLACK, 1000L, 0, 0, 0);
    for (double end = now() + 2;; usleep(20)) {
        if (now() < end)
            kill(child, SIGSTOP);
        CHECK(waitpid(child, &status, WUNTRACED) == child, "waitpid: %m");
        if (!WIFSTOPPED(status))
            break;
        kill(child, SIGCONT);
    }
    CHECK(status == 0, "the child ended with status %#x", status);
    puts("ok");
    return 0;
}
