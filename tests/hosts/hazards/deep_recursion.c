/* Computes and allocates under 200,000 frames of recursion, 20 times over.
 * The sums must be right and the run must not take over 10 s. */
#include "../host.h"

enum { DEPTH = 200000 };

__attribute__((noinline)) static long descend(long depth) {
    volatile long mine = depth;
    if (depth == 0) {
        for (int i = 0; i < 100; i++)
            work(500e-6);
        return 0;
    }
    long below = descend(depth - 1);
    return below + mine;
}

static void *run(void *arg) {
    double began = now();
    for (int i = 0; i < 20; i++) {
        CHECK(descend(DEPTH) == (long)DEPTH * (DEPTH + 1) / 2, "wrong sum");
        CHECK(now() - began < 10, "only %d of 20 rounds done after 10 s", i + 1);
    }
    return arg;
}

int main(void) {
    pthread_join(start_with_stack(run, NULL, 64 << 20), NULL);
    puts("ok");
    return 0;
}
