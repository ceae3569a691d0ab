/* The program of tests/recordings/bakery.perf.txt: one thread kneads, and after a pause another
 * bakes. It was built with -O1 -g and recorded with:
 *     perf record -F 49 --sample-cpu --call-graph dwarf ./bakery && perf script -F +pid */
#include <pthread.h>
#include <unistd.h>

enum { ROUNDS = 250000000 };

static volatile long dough;

__attribute__((always_inline)) static inline void fold(long round) {
    dough += round & 7;
}

__attribute__((noinline)) static void knead(void) {
    for (long round = 0; round < ROUNDS; round++)
        fold(round);
}

__attribute__((noinline)) static void *bake(void *unused) {
    pthread_setname_np(pthread_self(), "oven 2");
    for (long round = 0; round < ROUNDS; round++)
        dough ^= round;
    return unused;
}

int main(void) {
    pthread_t oven;
    knead();
    sleep(2);
    return pthread_create(&oven, NULL, bake, NULL) || pthread_join(oven, NULL);
}
