/* Two threads run fibers on pieces of their own stacks, with guard pages between them, so a read
 * from a fiber up to the stack's top faults. Every fiber must keep its locals and finish. */
#include "../host.h"

#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { FIBERS = 8, TURNS = 50 };

#define PAGE ((size_t)getpagesize())
#define STACK (4 * PAGE)
#define SPAN (PAGE + STACK)

static _Thread_local ucontext_t scheduler, fibers[FIBERS];
static _Thread_local int finished;

static void fiber(int id) {
    volatile int sum = 0;
    for (volatile int turn = 0; turn < TURNS; turn++) {
        sum += id;
        work(200e-6);
        swapcontext(&fibers[id], &scheduler);
    }
    CHECK(sum == id * TURNS, "fiber %d lost its locals", id);
    finished++;
}

__attribute__((noinline)) static void prepare(int id, char *stack) {
    getcontext(&fibers[id]);
    fibers[id].uc_stack.ss_sp = stack;
    fibers[id].uc_stack.ss_size = STACK;
    fibers[id].uc_link = &scheduler;
    makecontext(&fibers[id], (void (*)(void))fiber, 1, id);
}

__attribute__((noinline)) static void resume(int id) {
    CHECK(swapcontext(&scheduler, &fibers[id]) == 0, "swapcontext: %m");
}

static void protect_guards(char *area, int protection) {
    for (int i = 0; i <= FIBERS; i++)
        CHECK(mprotect(area + i * SPAN, PAGE, protection) == 0, "mprotect: %m");
}

__attribute__((noinline)) static void run_batch(void) {
    char room[FIBERS * SPAN + 2 * PAGE];
    char *area = room + -(uintptr_t)room % PAGE;
    memset(room, 0xa5, sizeof room);
    protect_guards(area, PROT_NONE);
    finished = 0;
    for (int id = 0; id < FIBERS; id++)
        prepare(id, area + id * SPAN + PAGE);
    for (int i = 0; i < FIBERS * (TURNS + 1); i++)
        resume(i % FIBERS);
    CHECK(finished == FIBERS, "%d of %d fibers finished", finished, FIBERS);
    work(0.02); /* The scheduler has the guards above it too. */
    protect_guards(area, PROT_READ | PROT_WRITE);
}

static void *run(void *arg) {
    for (double end = now() + 1.2; now() < end;)
        run_batch();
    return arg;
}

int main(void) {
    pthread_t thread = start(run, NULL);
    run(NULL);
    pthread_join(thread, NULL);
    puts("ok");
    return 0;
}
