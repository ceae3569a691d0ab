/* Holds known amounts of each kind of memory. The argument names the scene. */
#include "steps.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define MIB ((size_t)1 << 20)

static char variables[12 * MIB];

static char *map(size_t size, int flags, int fd) {
    char *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, fd, 0);
    CHECK(mapping != MAP_FAILED, "mmap: %m");
    madvise(mapping, size, MADV_NOHUGEPAGE);
    return mapping;
}

static char *map_private(size_t size) {
    return map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the blocks are to stay. */
static char *fill(void *block, size_t size) {
    return used(memset(used(block), 1, size));
}

static void read_pages(const volatile char *block, size_t size) {
    for (size_t at = 0; at < size; at += 4096)
        (void)block[at];
}

static void *use_stack(void *barrier) {
    char frame[4 * MIB];
    fill(frame, sizeof frame);
    pthread_barrier_wait(barrier);
    for (;;)
        pause();
}

/* The last block keeps the allocator from giving the others back. */
static void *free_all_but_last(void *unused) {
    enum { SIZE = 32768, COUNT = 24 * MIB / SIZE };
    char *blocks[COUNT + 1];
    for (int i = 0; i <= COUNT; i++)
        blocks[i] = fill(malloc(SIZE), SIZE);
    for (int i = 0; i < COUNT; i++)
        free(blocks[i]);
    return NULL;
}

static void *do_nothing(void *unused) {
    return NULL;
}

static void every_part(void) {
    static pthread_barrier_t barrier;
    pthread_t thread;
    pthread_attr_t attributes;
    fill(variables, sizeof variables);
    fill(map_private(256 * MIB), 16 * MIB);
    read_pages(map_private(64 * MIB), 64 * MIB); /* The page of zeroes, which is nobody's. */
    fill(map(28 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1), 28 * MIB);
    fill(malloc(32 * MIB), 32 * MIB);
    pthread_barrier_init(&barrier, NULL, 3);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 * MIB);
    pthread_create(&thread, &attributes, use_stack, &barrier);
    pthread_attr_setguardsize(&attributes, 0);
    pthread_create(&thread, &attributes, use_stack, &barrier);
    pthread_barrier_wait(&barrier);
    pthread_create(&thread, NULL, free_all_but_last, NULL);
    pthread_join(thread, NULL);
    free_all_but_last(NULL);
}

static void unjoined(void) {
    pthread_t thread;
    for (int i = 0; i < 200; i++)
        CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0, "pthread_create");
}

/* Neither a block that was never touched nor a mapping out of our sight is what malloc keeps. */
static void decoys(void) {
    used(malloc(512 * MIB));
    fill((void *)syscall(SYS_mmap, NULL, 40 * MIB, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
         40 * MIB);
    free_all_but_last(NULL);
}

static void huge_pages(void) {
    char *mapping = map_private(34 * MIB);
    char *aligned = mapping + -(uintptr_t)mapping % (2 * MIB);
    madvise(aligned, 32 * MIB, MADV_HUGEPAGE);
    fill(aligned, 32 * MIB);
    fill(map_private(16 * MIB), 16 * MIB);
}

/* Four workers share a heap of `size` with their parent, and 32 MiB only with one another. At the
 * next step each writes to an eighth of the heap; at the one after, the parent leaves. */
static void forks(size_t size) {
    enum { WORKERS = 4, BLOCK = 65536 };
    char **blocks = calloc(size / BLOCK, sizeof *blocks), byte;
    char *shared = map(32 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
    int orders[2], answers[2];
    CHECK(pipe(orders) == 0 && pipe(answers) == 0, "pipe: %m");
    for (size_t i = 0; i < size / BLOCK; i++)
        blocks[i] = fill(malloc(BLOCK), BLOCK);
    for (int worker = 0; worker < WORKERS; worker++) {
        if (fork())
            continue;
        read_pages(shared, 32 * MIB);
        CHECK(write(answers[1], "", 1) == 1 && read(orders[0], &byte, 1) == 1, "a pipe: %m");
        for (size_t i = 0; i < size / BLOCK / 8; i++)
            fill(blocks[i], BLOCK);
        CHECK(write(answers[1], "", 1) == 1, "write: %m");
        for (;;)
            pause();
    }
    for (int step = 0; step < 2; step++) {
        for (int worker = 0; worker < WORKERS; worker++)
            CHECK(read(answers[0], &byte, 1) == 1, "read: %m");
        step_done(step ? "write" : "start");
        CHECK(write(orders[1], "1234", WORKERS) == WORKERS, "write: %m");
    }
    exit(0);
}

int main(int argc, char **argv) {
    if (strcmp(argv[1], "forks") == 0)
        forks(strtoul(argv[2], NULL, 10) * MIB);
    else if (strcmp(argv[1], "unjoined") == 0)
        unjoined();
    else if (strcmp(argv[1], "decoys") == 0)
        decoys();
    else if (strcmp(argv[1], "huge") == 0)
        huge_pages();
    else if (strcmp(argv[1], "sparse") == 0)
        fill(map_private(MIB << 22), 16 * MIB);
    else
        every_part();
    step_done("start");
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
