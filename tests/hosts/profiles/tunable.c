/* Three times over, on a test's word, does something for each probe. */
#include "steps.h"

#include <semaphore.h>
#include <sys/mman.h>

KEEP_NAME static void allocates(void) {
    for (int i = 0; i < 100; i++)
        used(malloc(1000)); /* NOLINT(clang-analyzer-unix.Malloc) */
}

static void exercise(void) {
    sem_t never;
    sem_init(&never, 0, 0);
    sem_timedwait(&never, &(struct timespec){0});
    used(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    /* A thread takes up a new heap rate within this many bytes. */
    free(used(malloc(1 << 20)));
    allocates();
    (void)COMPUTE(0.3);
}

#define ROUND(name)                    \
    KEEP_NAME static void name(void) { \
        exercise();                    \
        step_done(#name);              \
    }
ROUND(first)
ROUND(second)
ROUND(third)

int main(void) {
    void (*const rounds[])(void) = {first, second, third};
    step_done("start");
    for (int i = 0; i < 3; i++) {
        /* A timer takes up new settings when it next fires. */
        (void)COMPUTE(0.3);
        rounds[i]();
    }
}
