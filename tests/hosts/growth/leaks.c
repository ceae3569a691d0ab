/* Gains memory in the ways that its arguments name, about 8 MiB/s each, until its input closes. It
 * starts at the first line of input. */
#include "host.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

enum { STEP = 80 << 10, MIB = 1 << 20, MOST_STEPS = 4000 };

static void *volatile kept;

static char *map(size_t size, int flags, int fd) {
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    CHECK(pages != MAP_FAILED, "mmap: %m");
    return pages;
}

static char *map_private(size_t size) {
    return map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

KEEP_NAME static void leak(void) {
    kept = memset(malloc(STEP), 1, STEP);
    spin(1);
}

KEEP_NAME static void churn(void) {
    char *pages = map_private(4 * MIB);
    madvise(pages, 4 * MIB, MADV_NOHUGEPAGE);
    memset(pages, 1, 4 * MIB);
    munmap(pages, 4 * MIB);
    spin(1);
}

/* It is full before proftop comes, and is then only written over. */
KEEP_NAME static void refill_cache(void) {
    static char *cache;
    kept = memset(cache = cache ?: malloc(16 * MIB), 1, kept ? MIB : 16 * MIB);
    spin(1);
}

KEEP_NAME static void grow_and_move(void) {
    static char *buffer;
    static size_t size;
    char *target = map_private(size + STEP);
    buffer =
        size ? mremap(buffer, size, size + STEP, MREMAP_MAYMOVE | MREMAP_FIXED, target) : target;
    memset(buffer + size, 1, STEP);
    size += STEP;
}

KEEP_NAME static void leak_huge(void) {
    static int calls;
    if (calls++ % 25)
        return;
    char *page = (char *)(((size_t)map_private(4 * MIB) + 2 * MIB - 1) & -(size_t)(2 * MIB));
    madvise(page, 2 * MIB, MADV_HUGEPAGE);
    kept = memset(page, 1, 2 * MIB);
    spin(1);
}

KEEP_NAME static void touch_shared(void) {
    kept = memset(map(STEP, MAP_SHARED | MAP_ANONYMOUS, -1), 1, STEP);
    spin(1);
}

/* The kernel touches these pages. */
KEEP_NAME static void read_into_new(void) {
    int fd = open("/dev/zero", O_RDONLY);
    CHECK(read(fd, map_private(STEP), STEP) == STEP, "read: %m");
    close(fd);
}

static void *leak_once(void *unused) {
    leak();
    return unused;
}

static int goes_on(void) {
    static int steps;
    return ++steps < MOST_STEPS && poll(&(struct pollfd){0, POLLIN}, 1, 10) == 0;
}

static void *run(void *arguments) {
    char **argv = arguments;
    while (goes_on()) {
        refill_cache();
        if (has_argument(argv, "leak"))
            leak();
        if (has_argument(argv, "churn"))
            churn();
        if (has_argument(argv, "move"))
            grow_and_move();
        if (has_argument(argv, "huge"))
            leak_huge();
        if (has_argument(argv, "shared"))
            touch_shared();
        if (has_argument(argv, "read"))
            read_into_new();
        if (has_argument(argv, "short-threads"))
            pthread_join(start(leak_once, NULL), NULL);
    }
    return NULL;
}

int main(int argc, char **argv) {
    char line;
    refill_cache();
    puts("started");
    fflush(stdout);
    CHECK(read(0, &line, 1) == 1, "no input");
    if (has_argument(argv, "in-child") && fork())
        wait(NULL);
    else if (has_argument(argv, "in-thread"))
        pthread_join(start(run, argv), NULL);
    else
        run(argv);
    return 0;
}
