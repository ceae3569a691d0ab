/* Closes all descriptors above stderr and puts its own sockets on those numbers, first in itself
 * and then in a double-forked daemon. Nothing else may read, write or close them. */
#include "../host.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum { FIRST = 3, PEER = 1000, REPORT = 1001, LIMIT = 1024 };

/* Works at 60 depths, each on a stack page of its own. */
__attribute__((noinline)) static int work_deeper(int depth) {
    volatile char page[4096];
    page[0] = 1;
    work(0.01);
    int below = depth > 1 ? work_deeper(depth - 1) : 0;
    return below + page[0];
}

static void reuse_descriptors(void) {
    int pair[2];
    char text[64];
    for (int fd = FIRST; fd < LIMIT; fd++)
        if (fd != REPORT)
            close(fd);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0, "socketpair: %m");
    CHECK(dup2(pair[1], PEER) == PEER, "dup2: %m");
    for (int fd = FIRST; fd < LIMIT; fd++)
        if (fd != PEER && fd != REPORT)
            CHECK(dup2(pair[0], fd) == fd, "dup2 to %d: %m", fd);
    CHECK(write(PEER, "0123456789", 10) == 10, "write: %m");

    CHECK(work_deeper(60) == 60, "the stack was overwritten");

    for (int fd = FIRST; fd < LIMIT; fd++)
        CHECK(fd == REPORT || fcntl(fd, F_GETFD) == 0, "descriptor %d was closed or replaced", fd);
    CHECK(read(PEER, text, sizeof text) < 0 && errno == EAGAIN,
          "stray bytes were written to a reused descriptor");
    CHECK(read(FIRST, text, sizeof text) == 10, "bytes were taken from a reused descriptor");
}

int main(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    work(0.1);
    reuse_descriptors();

    int report[2];
    CHECK(pipe(report) == 0, "pipe: %m");
    pid_t pid = fork();
    CHECK(pid >= 0, "fork: %m");
    if (pid == 0) {
        CHECK(setsid() > 0, "setsid: %m");
        pid = fork();
        if (pid != 0)
            _exit(pid < 0);
        alarm(10); /* Ends a daemon that is stuck. */
        CHECK(dup2(report[1], REPORT) == REPORT, "dup2: %m");
        close(STDIN_FILENO);
        CHECK(open("/dev/null", O_RDONLY) == STDIN_FILENO, "open did not reuse descriptor 0");
        reuse_descriptors();
        exit(write(REPORT, "y", 1) != 1);
    }
    close(report[1]);
    reap(pid, 0, "the intermediate child");
    char verdict;
    CHECK(read(report[0], &verdict, 1) == 1, "the daemon did not report success");
    puts("ok");
    return 0;
}
