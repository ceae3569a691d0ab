/* Built with -fsanitize=address, it starts threads that allocate, and forks.
 * The sanitizer must start, report nothing, and still guard every block. */
#include "../host.h"

#include <sanitizer/asan_interface.h>
#include <stdint.h>

static void check_guarded(char *block, size_t size) {
    CHECK(block, "allocation failed");
    memset(block, 0x5a, size);
    volatile uintptr_t address = (uintptr_t)block;
    CHECK(__asan_address_is_poisoned((void *)(address + size)), "a block has no red zone");
    free(block);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): asks about the address, reads nothing. */
    CHECK(__asan_address_is_poisoned((void *)address), "a freed block is not poisoned");
}

static void *allocate(void *arg) {
    for (size_t size = 64; size <= 64 * 1024; size *= 2) {
        check_guarded(malloc(size), size);
        check_guarded(calloc(size, 1), size);
        check_guarded(realloc(strdup("grown"), size), size);
        check_guarded(aligned_alloc(64, size), size);
    }
    return arg;
}

static void *compute(void *arg) {
    work(0.05);
    return arg;
}

int main(void) {
    for (double end = now() + 1.1; now() < end;) {
        /* Apart, so that heavy allocation cannot push a block out of quarantine mid-check. */
        pthread_t a = start(allocate, NULL), b = start(allocate, NULL);
        pthread_join(a, NULL);
        pthread_join(b, NULL);
        a = start(compute, NULL);
        compute(NULL);
        pthread_join(a, NULL);

        pid_t pid = fork();
        CHECK(pid >= 0, "fork: %m");
        if (pid == 0) {
            allocate(NULL);
            _exit(7);
        }
        reap(pid, 7, "the child");
    }
    puts("ok");
    return 0;
}
