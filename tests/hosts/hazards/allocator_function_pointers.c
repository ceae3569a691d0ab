/* Built for a fixed address, and takes the addresses of its allocator's own functions. For the
 * whole process, those then stand for this program's PLT stubs. */
#include "../host.h"

#ifdef MIMALLOC
#include <mimalloc.h>

static void use_pointer(void) {
    void *(*volatile make)(size_t, size_t) = mi_new_n;
    mi_free(make(3, 8));
}
#else
#include <jemalloc/jemalloc.h>

static void use_pointer(void) {
    void (*volatile release)(void *, int) = dallocx;
    release(mallocx(24, 0), 0);
}
#endif

int main(void) {
    alarm(3 * PATIENCE);
    use_pointer();
    work(0.3);
    puts("ok");
    return 0;
}
