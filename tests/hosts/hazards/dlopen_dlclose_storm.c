/* Three threads load, call and unload a glibc library in a loop.
 * Calls must work, a pending dlerror must survive, and the library must be gone at the end. */
#include "../host.h"

#include <arpa/inet.h>
#include <dlfcn.h>

static const char library[] = "libresolv.so.2";

static void *reload(void *arg) {
    for (double end = now() + 1.2; now() < end;) {
        void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
        CHECK(handle, "dlopen: %s", dlerror());
        int (*parse)(int, const char *, void *, size_t) = dlsym(handle, "inet_net_pton");
        CHECK(parse, "dlsym: %s", dlerror());
        unsigned char net[4];
        for (int i = 0; i < 200; i++)
            CHECK(parse(AF_INET, "127.0.0.1/8", net, sizeof net) == 8,
                  "wrong result from the library");
        CHECK(!dlsym(handle, "no_such_symbol"), "found a symbol that does not exist");
        work(20e-6);
        CHECK(dlerror(), "the pending dlerror was lost");
        CHECK(dlclose(handle) == 0, "dlclose: %s", dlerror());
        work(100e-6);
    }
    return arg;
}

int main(void) {
    pthread_t a = start(reload, NULL), b = start(reload, NULL);
    reload(NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    CHECK(!dlopen(library, RTLD_NOW | RTLD_NOLOAD), "the library is still loaded");
    puts("ok");
    return 0;
}
