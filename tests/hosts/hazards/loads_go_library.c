/* Calls into a library written in Go, from a thread with an alternate stack and from one without.
 * Go makes every handler an SA_ONSTACK one; the program's own must still run where it would have.
 */
#include "../host.h"

#include <dlfcn.h>
#include <stdint.h>

enum { STACK_BYTES = 64 << 10 };

static int (*go_work)(void);
static _Thread_local volatile uintptr_t handler_frame;

static void note_frame(int sig) {
    (void)sig;
    handler_frame = (uintptr_t)__builtin_frame_address(0);
}

static void *run(void *alternate) {
    CHECK(!alternate || sigaltstack(&(stack_t){alternate, 0, STACK_BYTES}, NULL) == 0, "no stack");
    uintptr_t top = alternate ? (uintptr_t)alternate + STACK_BYTES : (uintptr_t)&alternate;
    raise(SIGUSR1);
    CHECK(top - handler_frame < STACK_BYTES, "the handler ran on another stack");
    for (double end = now() + 1.0; now() < end; work(0.01))
        CHECK(go_work(), "Go did not recover");
    return NULL;
}

int main(int argc, char **argv) {
    (void)argc;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_frame}, NULL);
    void *library = dlopen(argv[1], RTLD_NOW);
    CHECK(library && (go_work = dlsym(library, "Work")), "%s", dlerror());
    pthread_t thread = start(run, NULL);
    run(malloc(STACK_BYTES));
    pthread_join(thread, NULL);
    puts("ok");
    return 0;
}
