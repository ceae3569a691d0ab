/* Each function leaves a known amount of anonymous memory mapped. */
#include "steps.h"

#include <fcntl.h>
#include <sys/mman.h>

#define MIB ((size_t)1 << 20)
#define SITE KEEP_NAME static void
#define LEAVES(mib) printf("%s %zu\n", __func__, (mib)*MIB)

enum { WRITABLE = PROT_READ | PROT_WRITE };

static char *map_at(void *address, size_t mib, int protection) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0);
    char *mapping = mmap(address, mib * MIB, protection, flags, -1, 0);
    CHECK(mapping != MAP_FAILED, "mmap: %m");
    return mapping;
}

static char *map(size_t mib) {
    return map_at(NULL, mib, WRITABLE);
}

SITE whole(void) {
    map(24);
    LEAVES(24);
}

SITE unmapped(void) {
    munmap(map(32), 32 * MIB);
    LEAVES(0);
}

SITE cut(void) {
    char *mapping = map(40);
    munmap(mapping, 2 * MIB);
    munmap(mapping + 10 * MIB, 4 * MIB - 1);
    munmap(mapping + 39 * MIB, MIB);
    LEAVES(33);
}

SITE failed_to_unmap(void) {
    CHECK(munmap(map(8) + 1, MIB) != 0, "munmap took an odd address");
    LEAVES(8);
}

SITE grown(void) {
    CHECK(mremap(map(4), 4 * MIB, 48 * MIB, MREMAP_MAYMOVE) != MAP_FAILED, "mremap: %m");
    LEAVES(48);
}

SITE shrunk(void) {
    CHECK(mremap(map(48), 48 * MIB, 12 * MIB, 0) != MAP_FAILED, "mremap: %m");
    LEAVES(12);
}

SITE moved_onto_another(void) {
    CHECK(mremap(map(6), 6 * MIB, 6 * MIB, MREMAP_MAYMOVE | MREMAP_FIXED, map(10)) != MAP_FAILED,
          "mremap: %m");
    LEAVES(10);
}

SITE reserved(void) {
    char *mapping = map_at(NULL, 1024, PROT_NONE);
    mprotect(mapping + 100 * MIB, 20 * MIB, WRITABLE);
    mprotect(mapping + 110 * MIB, 2 * MIB, PROT_NONE);
    map_at(mapping + 500 * MIB, 5, WRITABLE);
    LEAVES(23);
}

SITE reservation_grown(void) {
    char *mapping = mremap(map_at(NULL, 64, PROT_NONE), 64 * MIB, 512 * MIB, MREMAP_MAYMOVE);
    mprotect(mapping, 7 * MIB, WRITABLE);
    LEAVES(7);
}

SITE given_back(void) {
    map_at(map(16), 10, PROT_NONE);
    LEAVES(6);
}

SITE of_a_file(void) {
    int fd = open("/proc/self/exe", O_RDONLY);
    void *mapping = mmap(map(9), 4 * MIB, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0);
    CHECK(mremap(mapping, 4 * MIB, 20 * MIB, MREMAP_MAYMOVE) != MAP_FAILED, "mremap: %m");
    LEAVES(5);
}

SITE on_the_heap(void) {
    static void *volatile block;
    block = malloc(64 * MIB);
    CHECK(block, "malloc failed");
    LEAVES(0);
}

/* So many that most come without a stack. */
SITE in_a_storm(void) {
    for (int i = 0; i < 10240; i++)
        used(mmap(NULL, 4096, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    LEAVES(40);
}

int main(void) {
    whole();
    unmapped();
    cut();
    failed_to_unmap();
    grown();
    shrunk();
    moved_onto_another();
    reserved();
    reservation_grown();
    given_back();
    of_a_file();
    on_the_heap();
    in_a_storm();
}
