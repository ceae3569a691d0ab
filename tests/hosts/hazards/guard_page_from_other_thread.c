/* A thread computes and allocates below a buffer on its own stack, while another keeps making a
 * page of that buffer unreadable by a raw system call. Nothing touches that page, so nothing may
 * fault. */
#include "../host.h"
#include "../processor.h"

#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define PAGE ((size_t)getpagesize())

static atomic_int is_ending;

static void protect(void *page, long protection) {
    long result = cpu_syscall(SYS_mprotect, (long)page, (long)PAGE, protection, 0, 0, 0);
    CHECK(result == 0, "mprotect gave %ld", result);
}

static void *flip(void *page) {
    while (!is_ending) {
        protect(page, PROT_NONE);
        usleep(300);
        protect(page, PROT_READ | PROT_WRITE);
    }
    return NULL;
}

static void *run(void *arg) {
    char buffer[3 * MAX_PAGE_BYTES] = {0};
    pthread_t flipper = start(flip, (void *)(((uintptr_t)buffer + PAGE) & ~(uintptr_t)(PAGE - 1)));
    work(1.2);
    is_ending = 1;
    pthread_join(flipper, NULL);
    return arg;
}

int main(void) {
    pthread_join(start(run, NULL), NULL);
    puts("ok");
    return 0;
}
