/* A quiet site works at a steady pace beside sites that do the same as fast as they can. All call
 * through one wrapper, with one size, at one depth.
 * Usage: heap|mmap|waits SITES THREADS [edge|fiber] */
#include "own_ring.h"
#include "steps.h"

#include <alloca.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { BLOCK_BYTES = 16384, MAX_THREADS = 8, EDGE_BYTES = 48 };

static char kind;
static int site_count, is_at_edge;
static atomic_long storm_calls;
static long quiet_calls;
static void *volatile leaked;
static sem_t never_posted;
static struct ring_header *ring;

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

/* The probes rightly take fewer samples while the collector lags, which on a busy machine it may do
 * for the whole of so short a run. This keeps the number of samples from depending on that. */
static void await_collector(void) {
    enum { MOST_UNREAD_BYTES = 1 << 20 };
    while ((int64_t)(ring->head - ring->tail) > MOST_UNREAD_BYTES)
        usleep(1000);
}

/* Paced by calls and not by time, so that a busy machine leaves the proportions alone. */
static void *run(void *is_first) {
    /* At the edge, the wrapper's callers are on another page of the stack than the hook. */
    uintptr_t here = (uintptr_t)used(alloca(16));
    if (is_at_edge)
        used(alloca(here % PAGE_BYTES + PAGE_BYTES - EDGE_BYTES));
    int rounds = kind == 'h' ? 6400 : kind == 'm' ? 100 : 300, calls = kind == 'h' ? 3072 : 1024;
    for (int round = 0; round < rounds; round++) {
        if (is_first)
            leaked = quiet(0), quiet_calls++;
        for (int call = 0; call < calls; call++) {
            if (call % 64 == 0)
                await_collector();
            release(storm(call % site_count));
        }
        storm_calls += calls;
    }
    return NULL;
}

static void on_fiber(void) {
    run(&kind);
}

/* A page that cannot be read lies just above the few frames of this fiber. */
static void run_under_guard_page(void) {
    enum { STACK_BYTES = 64 * PAGE_BYTES };
    static ucontext_t fiber, back;
    char *stack = mmap(NULL, STACK_BYTES + PAGE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(stack + STACK_BYTES, PAGE_BYTES, PROT_NONE) == 0, "mprotect: %m");
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    fiber.uc_link = &back;
    makecontext(&fiber, on_fiber, 0);
    swapcontext(&back, &fiber);
}

int main(int argc, char **argv) {
    pthread_t others[MAX_THREADS];
    int threads = atoi(argv[3]);
    kind = argv[1][0];
    site_count = atoi(argv[2]);
    is_at_edge = has_argument(argv, "edge");
    ring = find_ring(&(size_t){0});
    sem_init(&never_posted, 0, 0);
    for (int i = 1; i < threads; i++)
        others[i] = start(run, NULL);
    if (has_argument(argv, "fiber"))
        run_under_guard_page();
    else
        run(&kind);
    for (int i = 1; i < threads; i++)
        pthread_join(others[i], NULL);
    printf("quiet %ld\nstorm %ld\n", quiet_calls, storm_calls);
}
