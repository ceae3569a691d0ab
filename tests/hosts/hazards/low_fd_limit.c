/* Lowers RLIMIT_NOFILE to 16 and keeps the table full, closing and reopening one descriptor.
 * Every number that was not inherited must be available, and a freed number must stay free. */
#include "../host.h"

#include <fcntl.h>
#include <sys/resource.h>

enum { LIMIT = 16 };

int main(void) {
    struct rlimit limit = {LIMIT, LIMIT};
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0, "setrlimit: %m");
    /* An inherited descriptor cannot be close-on-exec. */
    int expected = 0, opened = 0, last = -1;
    for (int fd = 0; fd < LIMIT; fd++)
        expected += fcntl(fd, F_GETFD) != 0;
    work(0.1);
    for (int fd; (fd = open("/dev/null", O_RDONLY)) >= 0; last = fd)
        opened++;
    CHECK(errno == EMFILE && last >= 0, "open: %m");

    for (double end = now() + 1.0; now() < end;) {
        work(0.001);
        close(last);
        work(0.001);
        CHECK(open("/dev/null", O_RDONLY) == last, "descriptor %d was taken: %m", last);
    }
    CHECK(opened == expected, "could open only %d of %d descriptors", opened, expected);
    puts("ok");
    return 0;
}
