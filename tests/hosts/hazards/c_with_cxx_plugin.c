/* A C program loads a C++ plugin with RTLD_LOCAL, so libstdc++ is never in the global scope.
 * The plugin's new, delete, exceptions and pthread_exit must work, and run every destructor. */
#include "../host.h"

#include <dlfcn.h>

int main(void) {
    CHECK(!dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD), "libstdc++ is loaded already");
    work(0.1);
    for (double end = now() + 1.1; now() < end;) {
        void *plugin = dlopen("libcxx_plugin.so", RTLD_LAZY | RTLD_LOCAL);
        CHECK(plugin, "dlopen: %s", dlerror());
        void (*throw_and_catch)(void) = dlsym(plugin, "plugin_throw_and_catch");
        void *(*exit_thread)(void *) = dlsym(plugin, "plugin_exit_thread");
        CHECK(throw_and_catch && exit_thread, "the plugin lacks a function");
        for (int i = 0; i < 10; i++) {
            int destroyed = 0;
            void *result;
            pthread_t thread = start(exit_thread, &destroyed);
            throw_and_catch();
            work(0.005);
            pthread_join(thread, &result);
            CHECK(result == &destroyed, "pthread_exit lost its value");
            CHECK(destroyed == 8, "pthread_exit ran %d of 8 destructors", destroyed);
        }
        CHECK(dlclose(plugin) == 0, "dlclose: %s", dlerror());
    }
    puts("ok");
    return 0;
}
