/* Jobs go to the threads of a pool in turn, so one arena after another reaches its peak, and the
 * memory climbs as if it leaked. The twin has one arena. */
#include "growth.h"

#include <malloc.h>
#include <semaphore.h>

enum { THREADS = 14, TILES = 300 };

static sem_t jobs[THREADS];
static void *volatile last_result;

KEEP_NAME static void decode_image(void) {
    void *tiles[TILES];
    for (int i = 0; i < TILES; i++)
        tiles[i] = NEW_BLOCK(40 * KIB);
    last_result = NEW_BLOCK(2 * KIB);
    sleep_ms(50);
    for (int i = 0; i < TILES; i++)
        free(tiles[i]);
}

static void *take_jobs(void *queue) {
    while (sem_wait(queue) == 0)
        decode_image();
    return NULL;
}

int main(int argc, char **argv) {
    mallopt(M_ARENA_MAX, has_argument(argv, "healthy") ? 1 : THREADS + 1);
    for (int i = 0; i < THREADS; i++) {
        sem_init(&jobs[i], 0, 0);
        start(take_jobs, &jobs[i]);
    }
    say_ready();
    for (int job = 0;; job++, sleep_ms(700))
        sem_post(&jobs[job % THREADS]);
}
