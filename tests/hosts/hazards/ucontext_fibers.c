/* Switches among fibers on stacks of 8 pages, with guard pages at both ends, unmapping each batch.
 * Every fiber must keep its locals and finish. */
#include "../host.h"

#include <sys/mman.h>
#include <ucontext.h>

enum { FIBERS = 16, TURNS = 50 };

#define PAGE ((size_t)getpagesize())
#define STACK (8 * PAGE)
#define SPAN (STACK + 2 * PAGE)

static ucontext_t scheduler, fibers[FIBERS];
static int finished;

static void fiber(int id) {
    volatile int sum = 0;
    for (volatile int turn = 0; turn < TURNS; turn++) {
        sum += id;
        work(20e-6);
        swapcontext(&fibers[id], &scheduler);
    }
    CHECK(sum == id * TURNS, "fiber %d lost its locals", id);
    finished++;
}

__attribute__((noinline)) static void prepare(int id, char *stack) {
    CHECK(mprotect(stack, STACK, PROT_READ | PROT_WRITE) == 0, "mprotect: %m");
    memset(stack, 0xa5, STACK);
    getcontext(&fibers[id]);
    fibers[id].uc_stack.ss_sp = stack;
    fibers[id].uc_stack.ss_size = STACK;
    fibers[id].uc_link = &scheduler;
    makecontext(&fibers[id], (void (*)(void))fiber, 1, id);
}

__attribute__((noinline)) static void resume(int id) {
    CHECK(swapcontext(&scheduler, &fibers[id]) == 0, "swapcontext: %m");
}

int main(void) {
    for (double end = now() + 1.2; now() < end;) {
        char *area = mmap(NULL, FIBERS * SPAN, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(area != MAP_FAILED, "mmap: %m");
        finished = 0;
        for (int id = 0; id < FIBERS; id++)
            prepare(id, area + id * SPAN + PAGE);
        for (int i = 0; i < FIBERS * (TURNS + 1); i++)
            resume(i % FIBERS);
        CHECK(finished == FIBERS, "%d of %d fibers finished", finished, FIBERS);
        munmap(area, FIBERS * SPAN);
    }
    puts("ok");
    return 0;
}
