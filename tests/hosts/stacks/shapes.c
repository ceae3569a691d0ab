/* One thread for each shape of frame, named after it, whose stack ends "enter_SHAPE;SHAPE". */
#include "shapes.h"

#include "../processor.h"

#include <ucontext.h>

enum { DEPTH = 1100, SIDE_STACK_BYTES = 256 * 1024 };

int arrivals[2];
static volatile size_t some_bytes = 3000;

#define SHAPE(name, parameters, first) \
    KEEP_NAME void name parameters {   \
        first;                         \
        COMPUTE_THEN_PARK();           \
        KEEP(0);                       \
    }

#define ENTER(name, call)                            \
    KEEP_NAME static void *enter_##name(void *arg) { \
        pthread_setname_np(pthread_self(), arg);     \
        call;                                        \
        KEEP(0);                                     \
        return NULL;                                 \
    }

#define BY_POINTER(function) (*(__typeof__(function) *volatile[]){function})

SHAPE(plain, (void), )
SHAPE(large, (void), char room[20000] = ""; KEEP(room))
SHAPE(aligned, (void), _Alignas(128) char room[200]; KEEP(room))
SHAPE(with_alloca, (size_t bytes), KEEP(alloca(bytes)))
SHAPE(aligned_alloca, (size_t bytes), _Alignas(128) char room[200]; KEEP(room); KEEP(alloca(bytes)))
SHAPE(by_pointer, (void), )
SHAPE(alloca_by_pointer, (size_t bytes), KEEP(alloca(bytes)))
SHAPE(in_handler, (int number), )
SHAPE(on_signal_stack, (int number), )
SHAPE(on_fiber, (void), )
SHAPE(at_depth, (void), )

/* The last argument of syscall goes on the stack. */
#define PUSHING_SHAPE(name)                                 \
    KEEP_NAME void name(void) {                             \
        COMPUTE(SHAPE_SECONDS);                             \
        CHECK(write(arrivals[1], "", 1) == 1, "write: %m"); \
        RAW_PAUSE(4L, 5L, 6L, 7L, 8L);                      \
        KEEP(0);                                            \
    }

PUSHING_SHAPE(pushing)
PUSHING_SHAPE(pushing_by_pointer)

/* Parks over the remains of an earlier, deeper call to itself. */
KEEP_NAME void over_old_frames(size_t bytes) {
    KEEP(alloca(bytes + 1));
    if (bytes)
        COMPUTE_THEN_PARK();
    KEEP(0);
}

KEEP_NAME static void long_gone(int depth) {
    char room[300];
    KEEP(room);
    if (depth)
        long_gone(depth - 1);
    else
        over_old_frames(0);
    KEEP(0);
}

KEEP_NAME static void recurse(int depth) {
    if (depth > 1)
        recurse(depth - 1);
    else
        at_depth();
    KEEP(0);
}

KEEP_NAME void in_vdso(void) {
    for (double end = thread_cpu() + 2.5 * SHAPE_SECONDS; thread_cpu() < end;)
        for (int i = 0; i < 5000; i++)
            now();
    CHECK(write(arrivals[1], "", 1) == 1, "write: %m");
    pause();
    KEEP(0);
}

static void handle(int number, void (*handler)(int), int flags) {
    static char room[SIDE_STACK_BYTES];
    if (flags & SA_ONSTACK)
        sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

ENTER(plain, plain())
ENTER(large, large())
ENTER(aligned, aligned())
ENTER(with_alloca, with_alloca(some_bytes))
ENTER(aligned_alloca, aligned_alloca(some_bytes))
ENTER(by_pointer, BY_POINTER(by_pointer)())
ENTER(alloca_by_pointer, BY_POINTER(alloca_by_pointer)(some_bytes))
ENTER(pushing, pushing())
ENTER(pushing_by_pointer, BY_POINTER(pushing_by_pointer)())
ENTER(in_library, in_library())
ENTER(alloca_in_library, alloca_in_library(some_bytes))
ENTER(over_old_frames, long_gone(3); over_old_frames(some_bytes))
ENTER(in_handler, handle(SIGUSR1, in_handler, 0); raise(SIGUSR1))
ENTER(on_signal_stack, handle(SIGUSR2, on_signal_stack, SA_ONSTACK); raise(SIGUSR2))
ENTER(at_depth, recurse(DEPTH))
ENTER(in_vdso, in_vdso())

KEEP_NAME static void enter_on_fiber(void) {
    on_fiber();
    KEEP(0);
}

static void *switch_to_fiber(void *name) {
    static char room[SIDE_STACK_BYTES];
    ucontext_t fiber;
    pthread_setname_np(pthread_self(), name);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = room, .ss_size = sizeof room};
    fiber.uc_link = NULL;
    makecontext(&fiber, enter_on_fiber, 0);
    setcontext(&fiber);
    return NULL;
}

#define RUN(name) run(enter_##name, #name)

/* One at a time, and each after the last has parked. */
static void run(void *(*body)(void *), const char *name) {
    char short_name[16], byte;
    snprintf(short_name, sizeof short_name, "%.15s", name);
    start(body, short_name);
    CHECK(read(arrivals[0], &byte, 1) == 1, "read: %m");
}

int main(void) {
    CHECK(pipe(arrivals) == 0, "pipe: %m");
    RUN(plain);
    RUN(large);
    RUN(aligned);
    RUN(with_alloca);
    RUN(aligned_alloca);
    RUN(by_pointer);
    RUN(alloca_by_pointer);
    RUN(pushing);
    RUN(pushing_by_pointer);
    RUN(in_library);
    RUN(alloca_in_library);
    RUN(over_old_frames);
    RUN(in_handler);
    RUN(on_signal_stack);
    RUN(at_depth);
    RUN(in_vdso);
    run(switch_to_fiber, "on_fiber");
    stand_by();
    return 0;
}
