/* Allocates a frame for each request, so large that malloc maps it afresh. The twin keeps one. */
#include "growth.h"

#include <sys/prctl.h>

enum { FRAME_SIZE = 40 * MIB };

KEEP_NAME static void draw_frame(char *frame) {
    TOUCH(frame, FRAME_SIZE);
}

int main(int argc, char **argv) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    char *frame = NULL;
    say_ready();
    for (;; sleep_ms(40)) {
        if (!frame || !has_argument(argv, "healthy")) {
            free(frame);
            frame = malloc(FRAME_SIZE);
            CHECK(frame, "out of memory");
        }
        draw_frame(frame);
    }
}
