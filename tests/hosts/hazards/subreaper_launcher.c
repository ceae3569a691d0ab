/* Runs a command as a subreaper. The flag survives exec, so it is set before any preload starts. */
#include "../host.h"

#include <sys/prctl.h>

int main(int argc, char **argv) {
    CHECK(argc > 1, "usage: %s COMMAND [ARG...]", argv[0]);
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0, "prctl: %m");
    execvp(argv[1], argv + 1);
    CHECK(0, "%s: %m", argv[1]);
}
