/* Built against an installed proftop: writes a profile of itself to the file that it is given. */
#include <proftop.h>
#include <stdio.h>
#include <time.h>

__attribute__((noinline)) static void linked_work(void) {
    while (clock() < CLOCKS_PER_SEC / 5)
        for (volatile int turn = 0; turn < 100000; turn++) {
        }
}

int main(int argc, char **argv) {
    if (proftop_start(NULL) != PROFTOP_OK) {
        puts(proftop_start_error());
        return 1;
    }
    if (proftop_begin_file("cpu", argv[1]) != PROFTOP_OK)
        return 2;
    linked_work();
    return proftop_end() == PROFTOP_OK ? 0 : 3;
}
