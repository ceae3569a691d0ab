/* A log that maps a segment at a time. The twin unmaps them all at each checkpoint: a sawtooth. */
#include "growth.h"

#include <sys/mman.h>

enum { SEGMENT_SIZE = 512 * KIB, SEGMENTS_A_CHECKPOINT = 35 };

KEEP_NAME static void *map_segment(void) {
    void *segment =
        mmap(NULL, SEGMENT_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(segment != MAP_FAILED, "mmap: %m");
    TOUCH(segment, SEGMENT_SIZE);
    return segment;
}

int main(int argc, char **argv) {
    bool healthy = has_argument(argv, "healthy");
    say_ready();
    for (;;) {
        void *segments[SEGMENTS_A_CHECKPOINT];
        for (int i = 0; i < SEGMENTS_A_CHECKPOINT; i++) {
            segments[i] = map_segment();
            sleep_ms(100);
        }
        for (int i = 0; healthy && i < SEGMENTS_A_CHECKPOINT; i++)
            munmap(segments[i], SEGMENT_SIZE);
    }
}
