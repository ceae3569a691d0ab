/* Enters a new user namespace, which the kernel allows only to a single-threaded process.
 * It must not fail with EINVAL; where namespaces are forbidden, it says so on stderr and passes. */
#include "../host.h"

#include <sched.h>

int main(void) {
    work(0.5);
    if (unshare(CLONE_NEWUSER) != 0) {
        CHECK(errno == EPERM || errno == ENOSPC || errno == ENOSYS || errno == EACCES,
              "unshare: %m");
        fprintf(stderr, "not exercised: unshare: %m\n");
    }
    work(0.6);
    puts("ok");
    return 0;
}
