/* The library of mocked_libc.c: streams and folders that point at nothing, and a clock that takes
 * a semaphore and advances only when it is read. */
#include <dirent.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>

static sem_t guard;
static time_t readings;

__attribute__((constructor)) static void prepare(void) {
    sem_init(&guard, 0, 1);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    (void)clock;
    sem_wait(&guard);
    *time = (struct timespec){.tv_sec = ++readings};
    return sem_post(&guard);
}

FILE *fopen(const char *path, const char *mode) {
    (void)path, (void)mode;
    return (FILE *)8;
}

int fclose(FILE *stream) {
    return stream == (FILE *)8 ? 0 : EOF;
}

DIR *opendir(const char *path) {
    (void)path;
    return (DIR *)16;
}

int closedir(DIR *folder) {
    return folder == (DIR *)16 ? 0 : -1;
}
