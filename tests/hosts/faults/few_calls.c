/* Computes and allocates with hardly a system call, so that it lives under nearly any filter.
 * With an argument, it also checks that it has had no child. It starts with SIGCHLD blocked. */
#include "../host.h"

int main(int argc, char **argv) {
    (void)argv;
    /* A fixed amount, about 0.1 s of CPU, so that it is sampled however busy the machine is. */
    for (int i = 0; i < 20000; i++)
        work(0);
    if (argc > 1) {
        sigset_t pending;
        CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGCHLD), "a SIGCHLD came");
        expect_no_children();
    }
    return write(STDOUT_FILENO, "ok\n", 3) != 3;
}
