/* Run with 30 ms of CPU in each 100, it uses under half of that on average, but in bursts of four
 * threads that use up the quota. The twin spreads the same work evenly. */
#include "gallery/serving.h"

static pthread_barrier_t go, done;
static double piece_ms;

KEEP_NAME static void search_shard(void) {
    COMPUTE(piece_ms);
}

static void *shard(void *unused) {
    for (;;) {
        pthread_barrier_wait(&go);
        search_shard();
        pthread_barrier_wait(&done);
    }
    return NULL;
}

int main(int argc, char **argv) {
    bool sick = is_sick(argv);
    piece_ms = sick ? 20 : 2;
    pthread_barrier_init(&go, NULL, 5);
    pthread_barrier_init(&done, NULL, 5);
    for (int i = 0; i < 4; i++)
        start_named("shard", shard, 0);
    for (;;) {
        SLEEP(sick ? 600 : 70);
        pthread_barrier_wait(&go);
        pthread_barrier_wait(&done);
    }
}
