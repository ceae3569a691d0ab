/* Writes and syncs the file that it is given, until it is killed. */
#include "../host.h"

#include <fcntl.h>

int main(int argc, char **argv) {
    static char block[1 << 16];
    int fd = open(argv[argc - 1], O_WRONLY | O_CREAT, 0600);
    for (;;)
        CHECK(pwrite(fd, block, sizeof block, 0) > 0 && fsync(fd) == 0, "cannot write: %m");
}
