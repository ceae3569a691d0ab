/* Gets memory in the ways other than an anonymous mmap, and prints what each function holds. */
#include "steps.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>

#define MIB (1 << 20)
#define HOLDS(size) printf("%s %d\n", __func__, size)

static void *map(int fd, int flags) {
    void *mapping = mmap(NULL, 4 * MIB, PROT_READ | PROT_WRITE, flags, fd, 0);
    CHECK(mapping != MAP_FAILED, "mmap: %m");
    close(fd);
    return mapping;
}

static int sized(int fd) {
    CHECK(ftruncate(fd, 4 * MIB) == 0, "ftruncate: %m");
    return fd;
}

static void *attach(void) {
    int id = shmget(IPC_PRIVATE, 3 * MIB, 0600);
    void *segment = shmat(id, NULL, 0);
    CHECK(segment != (void *)-1 && shmctl(id, IPC_RMID, NULL) == 0, "shmat: %m");
    return segment;
}

/* The two lie side by side, and only one is detached. */
NAMED static void *by_shmat(void) {
    attach();
    HOLDS(3 * MIB);
    return used(attach());
}

NAMED static void by_memfd(void) {
    map(sized(memfd_create("pool", 0)), MAP_SHARED);
    HOLDS(4 * MIB);
}

NAMED static void by_dev_zero(void) {
    map(open("/dev/zero", O_RDWR), MAP_PRIVATE);
    munmap(map(open("/dev/zero", O_RDWR), MAP_SHARED), MIB);
    HOLDS(7 * MIB);
}

NAMED static void by_file(void) {
    map(open("/proc/self/exe", O_RDONLY), MAP_PRIVATE);
    HOLDS(0);
}

NAMED static void by_sbrk(void) {
    CHECK(sbrk(6 * MIB) != (void *)-1 && sbrk(-MIB) != (void *)-1, "sbrk: %m");
    HOLDS(5 * MIB);
}

NAMED static void by_brk(void) {
    CHECK(brk((char *)sbrk(0) + 2 * MIB) == 0 && brk((char *)sbrk(0) - MIB) == 0, "brk: %m");
    HOLDS(MIB);
}

int main(void) {
    void *segment = by_shmat();
    by_memfd();
    by_dev_zero();
    by_file();
    by_sbrk();
    by_brk();
    step_done("start");
    CHECK(shmdt(segment) == 0, "shmdt: %m");
    step_done("detach");
}
