/* Preloaded into a collector. Its flushes hang while the file $BAD_DISK/slow is there, and fail
 * while $BAD_DISK/full is. */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_there(const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("BAD_DISK"), name);
    return access(path, F_OK) == 0;
}

int fdatasync(int fildes) {
    while (is_there("slow"))
        usleep(10000);
    errno = ENOSPC;
    return is_there("full") ? -1 : 0;
}
