/* Finds who leaves files open. */
#include <fcntl.h>
#include <proftop.h>
#include <unistd.h>

static struct proftop_profile *open_files;

/* Skips one frame, so that the stack ends at the caller. */
__attribute__((noinline)) static int tracked_open(const char *path) {
    int fd = open(path, O_RDONLY);
    if (fd >= 0)
        proftop_profile_add(open_files, (uintptr_t)fd, 1);
    return fd;
}

static void tracked_close(int fd) {
    proftop_profile_remove(open_files, (uintptr_t)fd);
    close(fd);
}

static void tidy(void) {
    tracked_close(tracked_open("/dev/null"));
}

static void careless(void) {
    tracked_open("/dev/null");
}

int main(void) {
    proftop_start(NULL);
    proftop_profile_create("open-files", &open_files);
    for (int i = 0; i < 3; i++) {
        tidy();
        careless();
    }
    return proftop_write(open_files, PROFTOP_FOLDED, STDOUT_FILENO) != PROFTOP_OK;
}
