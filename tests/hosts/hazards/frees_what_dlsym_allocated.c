/* The block of allocating_dlsym.c may date from before the allocator was found. It can still be
 * freed and grown, also in the child of a fork. */
#include "../host.h"

#include <dlfcn.h>

extern void *dlsym_state;

static void let_go(int grows_it) {
    void *volatile first = malloc(1);
    free(first);
    char *block = grows_it ? realloc(dlsym_state, 100) : dlsym_state;
    CHECK(block && !block[31], "the block was not kept");
    free(block);
}

int main(void) {
    CHECK(dlsym(RTLD_DEFAULT, "puts"), "dlsym failed");
    for (int grows_it = 0; grows_it < 2; grows_it++) {
        pid_t pid = fork();
        CHECK(pid >= 0, "fork: %m");
        if (pid == 0) {
            let_go(grows_it);
            exit(7);
        }
        reap(pid, 7, "the child");
    }
    let_go(0);
    work(0.2);
    puts("ok");
    return 0;
}
