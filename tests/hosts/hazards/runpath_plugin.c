/* The plugin of plugin_by_runpath.c. */
#include "../host.h"

#include <dlfcn.h>

void plugin_run(void) {
    CHECK(!dlsym(RTLD_NEXT, "plugin_run"), "RTLD_NEXT from the plugin found the plugin itself");
    pid_t (*next_getpid)(void) = dlsym(RTLD_NEXT, "getpid");
    CHECK(next_getpid && next_getpid() == getpid(), "RTLD_NEXT from the plugin missed libc");

    /* This finds libc's own malloc, so free gets a block that no hook has seen. */
    void *(*next_malloc)(size_t) = dlsym(RTLD_NEXT, "malloc");
    CHECK(next_malloc, "dlsym: %s", dlerror());
    void *block = next_malloc(1 << 20);
    CHECK(block, "malloc failed");
    work(0.01);
    free(block);
}
