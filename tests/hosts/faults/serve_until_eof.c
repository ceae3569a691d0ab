/* Computes, allocates and locks in two threads until standard input closes, then says "ok".
 * Each line that it reads is an order; see `obey`. */
#include "../host.h"

#include "own_ring.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_ending;

static void *labour(void *unused) {
    while (!is_ending) {
        pthread_mutex_lock(&lock);
        work(0.001);
        pthread_mutex_unlock(&lock);
        usleep(2000);
    }
    return unused;
}

/* A wild pointer's work: the whole ring, or words here and there that leave records looking whole.
 */
static void scribble(unsigned seed, bool is_total) {
    size_t size;
    struct ring_header *ring = find_ring(&size);
    uint32_t *words = (uint32_t *)ring;
    size_t count = is_total ? size / sizeof *words
                            : (RING_HEADER_BYTES + ring->head % (size / 2)) / sizeof *words;
    for (size_t i = is_total ? 0 : RING_HEADER_BYTES / sizeof *words; i < count;
         i += is_total ? 1 : 1 + (size_t)rand_r(&seed) % 24)
        words[i] = (uint32_t)rand_r(&seed) * 2654435761u;
}

/* As a thread does that has taken room for a record, and never gets to write it. */
static void abandon_record(void) {
    size_t size;
    find_ring(&size)->head += 4 * RING_ALIGNMENT;
}

__attribute__((noinline)) static void after_the_fault(void) {
    work(0.3);
    __asm__ volatile("");
}

__attribute__((noinline)) static void flood(void) {
    for (int i = 0; i < 400000; i++) {
        void *volatile block = malloc(100);
        free(block);
    }
}

static void obey(const char *order) {
    static unsigned seed;
    if (strcmp(order, "scribble") == 0 || strcmp(order, "speckle") == 0)
        scribble(++seed, order[1] == 'c');
    else if (strcmp(order, "abandon") == 0)
        abandon_record();
    else if (strcmp(order, "work") == 0)
        after_the_fault();
    else if (strcmp(order, "flood") == 0)
        flood();
    else if (strcmp(order, "crash") == 0)
        raise(SIGSEGV);
    else if (strcmp(order, "rename") == 0)
        prctl(PR_SET_NAME, "a;b\n\033[31m\xff\"\\<");
    printf("did %s\n", order);
    fflush(stdout);
}

int main(void) {
    char order[32];
    pthread_t threads[] = {start(labour, NULL), start(labour, NULL)};
    while (scanf("%31s", order) == 1)
        obey(order);
    is_ending = true;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    return 0;
}
