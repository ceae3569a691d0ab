/* Two threads with PTHREAD_STACK_MIN stacks compute, allocate and lock with 1 KiB of stack left
 * (or as many bytes as the argument says). They must start with 8 KiB free and never overflow. */
#include "../host.h"

#include <alloca.h>
#include <limits.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t headroom = 1024;

__attribute__((noinline)) static void exercise(double seconds) {
    double end = now() + seconds;
    do {
        work(100e-6);
        pthread_mutex_lock(&lock);
        work(100e-6);
        pthread_mutex_unlock(&lock);
    } while (now() < end);
}

static void *fill(void *arg) {
    pthread_attr_t attr;
    void *low;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attr) == 0, "pthread_getattr_np failed");
    pthread_attr_getstack(&attr, &low, &size);
    pthread_attr_destroy(&attr);
    exercise(0.01); /* Lazy symbol binding needs stack, so get it done first. */

    size_t left = (char *)__builtin_frame_address(0) - (char *)low;
    CHECK(left >= 8192 && left > headroom + 256, "only %zu bytes of stack are free", left);
    size_t used = left - headroom - 256;
    volatile char *filler = alloca(used);
    for (size_t i = 0; i < used; i++)
        filler[i] = 0x3c;
    exercise(1.1);
    for (size_t i = 0; i < used; i++)
        CHECK(filler[i] == 0x3c, "the stack was overwritten");
    return arg;
}

int main(int argc, char **argv) {
    if (argc > 1)
        headroom = atoi(argv[1]);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        threads[i] = start_with_stack(fill, NULL, PTHREAD_STACK_MIN);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    return 0;
}
