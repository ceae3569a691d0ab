/* Preloaded into proftop, it gives /proc's folders the size that they had before Linux 6.2. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

int stat(const char *path, struct stat *status) {
    int result = fstatat(AT_FDCWD, path, status, 0);
    if (result == 0 && strncmp(path, "/proc/", strlen("/proc/")) == 0 && S_ISDIR(status->st_mode))
        status->st_size = 0;
    return result;
}
