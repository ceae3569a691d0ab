/* many KIND COUNT: one thread computes a tenth of the time, beside that many parked threads or
 * open descriptors, or in turn under that many stacks or tags. */
#include "../hosts/answers/answer.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>

static long count;
static const char *kind;

static void *parked(void *unused) {
    pause();
    return unused;
}

static void left(long path);
static void right(long path);

/* Each bit of the path chooses a frame. */
static inline __attribute__((always_inline)) void descend(long path) {
    if (path > 1) {
        (path & 1 ? left : right)(path >> 1);
    } else {
        void *volatile block = malloc(256 << 10);
        free(block);
        COMPUTE(0.0001);
    }
}

NAMED static void left(long path) {
    descend(path);
    __asm__ volatile("nop");
}

NAMED static void right(long path) {
    descend(path);
    __asm__ volatile("nop; nop");
}

static void *take_turns(void *unused) {
    void (*tag)(const char *key, const char *value) = dlsym(RTLD_DEFAULT, "proftop_tag");
    CHECK(tag, "the probes are not preloaded");
    for (long step = 0;; step++) {
        char value[24];
        snprintf(value, sizeof value, "%ld", step % count);
        if (strcmp(kind, "tags") == 0)
            tag("customer", value);
        left(1 << 16 | (strcmp(kind, "stacks") == 0 ? step % count : 0));
        if (step % 10 == 0)
            close(open("/dev/null", O_RDONLY));
        sleep_for(0.001);
    }
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 3, "usage: many KIND COUNT");
    kind = argv[1];
    count = strtol(argv[2], NULL, 10);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    for (long i = 0; i < count; i++)
        if (strcmp(kind, "threads") == 0)
            start_with_stack(parked, NULL, 128 * 1024);
        else if (strcmp(kind, "descriptors") == 0)
            CHECK(open("/dev/null", O_RDONLY) >= 0, "open: %m");
    start(take_turns, NULL);
    stand_by();
    return 0;
}
