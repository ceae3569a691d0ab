/* Looks up keys in a mapped file whose pages are dropped all the time, as when memory is short. The
 * twin keeps them. The folder must be on a disk. */
#include "growth.h"

#include <fcntl.h>
#include <sys/mman.h>

enum { INDEX_SIZE = 16 * MIB };

KEEP_NAME static void look_up(const volatile char *index) {
    for (int level = 0; level < 200; level++)
        (void)index[random_below(INDEX_SIZE)];
}

int main(int argc, char **argv) {
    static char block[MIB] = {1};
    int file = open("index.db", O_RDWR | O_CREAT, 0600);
    for (int written = 0; written < INDEX_SIZE; written += MIB)
        CHECK(write(file, block, MIB) == MIB, "write: %m");
    fsync(file);
    char *index = mmap(NULL, INDEX_SIZE, PROT_READ, MAP_SHARED, file, 0);
    CHECK(index != MAP_FAILED, "mmap: %m");
    madvise(index, INDEX_SIZE, MADV_RANDOM);
    say_ready();
    for (;; sleep_ms(5)) {
        look_up(index);
        if (!has_argument(argv, "healthy")) {
            madvise(index, INDEX_SIZE, MADV_DONTNEED);
            posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
        }
    }
}
