/* Inherits orphans: as PID 1 ("init"), as a subreaper since before exec ("subreaper"), or else as
 * one from main on. wait must give just its children and their orphans, and then ECHILD. */
#include "../host.h"

#include <sys/prctl.h>

enum { CHILD = 7, ORPHAN = 8 };

static void become_reaper(char **argv) {
    int already = 0;
    CHECK(prctl(PR_GET_CHILD_SUBREAPER, &already, 0, 0, 0) == 0, "prctl: %m");
    CHECK(already == has_argument(argv, "subreaper"), "the subreaper flag reads as %d", already);
    if (already || getpid() == 1)
        return;
    if (has_argument(argv, "init"))
        fprintf(stderr, "not exercised: being PID 1\n");
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0, "prctl: %m");
}

static void leave_orphan(int report, char *name, int execs) {
    pid_t pid = fork();
    CHECK(pid >= 0, "fork: %m");
    if (pid == 0) {
        if (execs)
            execl("/proc/self/exe", name, "orphan", (char *)NULL);
        work(0.03);
        exit(execs ? 127 : ORPHAN);
    }
    CHECK(write(report, &pid, sizeof pid) == sizeof pid, "write: %m");
    work(0.01);
    exit(CHILD);
}

int main(int argc, char **argv) {
    (void)argc;
    if (has_argument(argv, "orphan")) {
        work(0.03);
        return ORPHAN;
    }
    become_reaper(argv);
    expect_no_children();
    int report[2];
    CHECK(pipe(report) == 0, "pipe: %m");
    double end = now() + 1.2;
    for (int i = 0; now() < end; i++) {
        pid_t orphan, child = fork();
        CHECK(child >= 0, "fork: %m");
        if (child == 0)
            leave_orphan(report[1], argv[0], i % 2);
        CHECK(read(report[0], &orphan, sizeof orphan) == sizeof orphan, "read: %m");
        work(0.05);
        for (int left = 2; left > 0; left--) {
            int status;
            pid_t pid = wait(&status);
            CHECK(pid == child || pid == orphan, "wait gave %d, not %d or %d", (int)pid, (int)child,
                  (int)orphan);
            CHECK(WIFEXITED(status) && WEXITSTATUS(status) == (pid == child ? CHILD : ORPHAN),
                  "process %d ended with status %#x", (int)pid, status);
        }
        expect_no_children();
    }
    CHECK(wait(NULL) < 0 && errno == ECHILD, "a blocking wait found a child");
    puts("ok");
    return 0;
}
