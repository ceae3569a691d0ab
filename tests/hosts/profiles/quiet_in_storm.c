/* A quiet site works at a steady pace beside sites that do the same as fast as they can. All call
 * through one wrapper, with one size, at one depth. Usage: heap|mmap|waits SITES THREADS [edge] */
#include "steps.h"

#include <alloca.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

enum { BLOCK_BYTES = 16384, PAGE_BYTES = 4096, MAX_THREADS = 8 };

static char kind;
static int site_count, is_at_edge;
static atomic_long storm_calls;
static long quiet_calls;
static sem_t never_posted;

KEEP_NAME static void *wrapper(void) {
    if (kind == 'h')
        return used(malloc(BLOCK_BYTES));
    if (kind == 'm')
        return used(mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    sem_timedwait(&never_posted, &(struct timespec){0});
    return used(NULL);
}

static void release(void *block) {
    if (kind == 'h')
        free(block);
    else if (kind == 'm')
        munmap(block, PAGE_BYTES);
}

KEEP_NAME static void *quiet(int unused) {
    return used(wrapper());
}

/* 256 places that call the wrapper. The comment keeps the compiler from merging them. */
#define ONE(n)                                                  \
    case n:                                                     \
        block = wrapper();                                      \
        __asm__ volatile("# %1" : "+r"(block) : "i"(n) : "cc"); \
        break;
#define FOUR(n) ONE(4 * (n)) ONE(4 * (n) + 1) ONE(4 * (n) + 2) ONE(4 * (n) + 3)
#define SIXTEEN(n) FOUR(4 * (n)) FOUR(4 * (n) + 1) FOUR(4 * (n) + 2) FOUR(4 * (n) + 3)
#define MANY(n) SIXTEEN(4 * (n)) SIXTEEN(4 * (n) + 1) SIXTEEN(4 * (n) + 2) SIXTEEN(4 * (n) + 3)

KEEP_NAME static void *storm(int site) {
    void *block = NULL;
    switch (site) { MANY(0) MANY(1) MANY(2) MANY(3) }
    return block;
}

/* Paced by calls and not by time, so that a busy machine leaves the proportions alone. */
static void *run(void *is_first) {
    /* At the edge, the wrapper's callers are on another page of the stack than the hook. */
    char here;
    used(alloca(is_at_edge ? (uintptr_t)&here % PAGE_BYTES + PAGE_BYTES - 64 : 16));
    int rounds = kind == 'h' ? 6400 : kind == 'm' ? 100 : 300, calls = kind == 'h' ? 3072 : 1024;
    for (int round = 0; round < rounds; round++) {
        if (is_first)
            quiet(0), quiet_calls++;
        for (int call = 0; call < calls; call++)
            release(storm(call % site_count));
        storm_calls += calls;
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t others[MAX_THREADS];
    int threads = atoi(argv[3]);
    kind = argv[1][0];
    site_count = atoi(argv[2]);
    is_at_edge = has_argument(argv, "edge");
    sem_init(&never_posted, 0, 0);
    for (int i = 1; i < threads; i++)
        others[i] = start(run, NULL);
    run(&kind);
    for (int i = 1; i < threads; i++)
        pthread_join(others[i], NULL);
    printf("quiet %ld\nstorm %ld\n", quiet_calls, storm_calls);
}
