/* Opens deep_plugin.c with RTLD_DEEPBIND, and uses it at once. Usage: LIBRARY now|lazy */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BYTES = 16 << 20 };

static void *volatile block, *volatile mapping;

__attribute__((noinline)) static void host_make(void) {
    block = malloc(BYTES);
    mapping = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(int argc, char **argv) {
    host_make();
    void *plugin = dlopen(argv[1], RTLD_DEEPBIND | (strcmp(argv[2], "now") ? RTLD_LAZY : RTLD_NOW));
    if (!plugin)
        return 1;
    ((void (*)(void *, void *, size_t))dlsym(plugin, "plugin_release"))(block, mapping, BYTES);
    ((void (*)(void))dlsym(plugin, "plugin_keep"))();
    ((void (*)(void))dlsym(plugin, "plugin_map"))();
    ((void (*)(const char *))dlsym(plugin, "plugin_copy"))("text");
    return 0;
}
