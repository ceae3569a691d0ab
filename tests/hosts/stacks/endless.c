/* Threads that park under functions which never return. Built without unwind data, no way leads
 * from those to a return. Each thread's stack is enters_NAME, NAME, parks. */
#include "../answers/answer.h"

static volatile int zero, one = 1, counter;

KEEP_NAME static void use(void *memory) {
    __asm__ volatile("" : : "r"(memory) : "memory");
}

KEEP_NAME static void parks(void) {
    pause();
    counter++;
}

KEEP_NAME static _Noreturn void dies(void) {
    exit(1);
}

/* It looks like a thread's first function. */
KEEP_NAME static void by_pointer(void) {
    void (*volatile function)(void) = parks;
    function();
    dies();
}

/* The call that it never makes leaves arguments on the stack. */
KEEP_NAME static void past_pushes(void) {
    use((char[16]){0});
    if (zero) {
        fprintf(stderr, "%d %d %d %d %d %d", zero, zero, zero, zero, zero, zero);
        abort();
    }
    for (;;)
        parks();
}

/* The frame pointer that it leaves alone is its caller's. */
KEEP_NAME static void under_array(void) {
    for (;; counter++)
        if (one)
            parks();
}

#define ENTER(name, before)                              \
    KEEP_NAME static void *enters_##name(void *unused) { \
        before;                                          \
        if (one)                                         \
            name();                                      \
        counter++;                                       \
        return unused;                                   \
    }
ENTER(by_pointer, )
ENTER(past_pushes, )
ENTER(under_array, use(__builtin_alloca((size_t)one * 40)))

int main(void) {
    pthread_setname_np(start(enters_by_pointer, NULL), "by_pointer");
    pthread_setname_np(start(enters_past_pushes, NULL), "past_pushes");
    pthread_setname_np(start(enters_under_array, NULL), "under_array");
    stand_by();
    return 0;
}
