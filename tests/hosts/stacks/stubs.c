/* Calls a function of libc that does next to nothing, so that much of its time is in the stub. */
#include "shapes.h"

KEEP_NAME static void caller(void) {
    for (double end = thread_cpu() + 0.4; thread_cpu() < end;)
        for (long i = 0; i < 100000; i++)
            KEEP(labs(i));
}

int main(void) {
    caller();
    stand_by();
    return 0;
}
