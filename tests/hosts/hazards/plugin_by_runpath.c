/* Loads a plugin by its bare name, which only this program's RUNPATH leads to, and looks up
 * RTLD_NEXT from both. The loader tells callers by return address, so a wrapper breaks these. */
#include "../host.h"

#include <dlfcn.h>

int main(void) {
    double end = now() + 1.2;
    for (int i = 0; now() < end; i++) {
        int global = i % 2;
        void *plugin =
            dlopen("librunpath_plugin.so", RTLD_LAZY | (global ? RTLD_GLOBAL : RTLD_LOCAL));
        CHECK(plugin, "dlopen: %s", dlerror());
        void (*run)(void) = dlsym(plugin, "plugin_run");
        CHECK(run, "dlsym: %s", dlerror());
        CHECK(dlsym(RTLD_NEXT, "plugin_run") == (global ? (void *)run : NULL),
              "RTLD_NEXT from the program searched the wrong objects");
        run();
        CHECK(dlclose(plugin) == 0, "dlclose: %s", dlerror());
        work(0.01);
    }
    puts("ok");
    return 0;
}
