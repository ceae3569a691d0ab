/* Calls functions of libc that do next to nothing, so that much of its time is in their stubs. */
#include "shapes.h"

/* In an order that cannot be predicted, or a processor may pass a stub too fast for any sample. */
KEEP_NAME static void caller(void) {
    unsigned long chance = 1;
    for (double end = thread_cpu() + 0.8; thread_cpu() < end;)
        for (long i = 0; i < 100000; i++) {
            chance = chance * 6364136223846793005UL + 1442695040888963407UL;
            KEEP(chance >> 63 ? labs(i) : labs(llabs(i)));
        }
}

int main(void) {
    caller();
    stand_by();
    return 0;
}
