/* Churns threads, processes, libraries, stacks, blocks and mappings until it is told to stop. */
#include "../hosts/answers/answer.h"

#include <dlfcn.h>
#include <sys/mman.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void wander(unsigned path, int depth);

#define TURN(name)                                     \
    NAMED static void name(unsigned path, int depth) { \
        wander(path >> 1, depth - 1);                  \
        __asm__ volatile("# " #name);                  \
    }

TURN(left)
TURN(right)

NAMED static void wander(unsigned path, int depth) {
    if (depth) {
        (path & 1 ? left : right)(path, depth);
    } else {
        pthread_mutex_lock(&lock);
        work(0.0005);
        pthread_mutex_unlock(&lock);
    }
    __asm__ volatile("");
}

static void *live_briefly(void *seed) {
    static const char *const libraries[] = {"libresolv.so.2", "libm.so.6", "libz.so.1"};
    unsigned chance = (unsigned)(size_t)seed * 2654435761u >> 8;
    void *library = dlopen(libraries[chance % 3], RTLD_NOW);
    void *mapping = mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    wander(chance, 7);
    sleep_for(chance % 64 ? 0.003 : 0.6);
    munmap(mapping, 65536);
    if (library)
        dlclose(library);
    return NULL;
}

int main(void) {
    for (size_t round = 0;; round++) {
        pthread_detach(start(live_briefly, (void *)round));
        sleep_for(0.005);
        if (round % 10 == 0)
            CHECK(system("exit 0") == 0, "system failed");
    }
}
