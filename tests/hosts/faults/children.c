/* Starts children in ways that could lose them. By argument:
 *   burst    after a line of input, 600 at once, which each compute for 3 ms
 *   bare     three without the environment, by posix_spawn; and one that cannot be started
 *   die      300 in turn, which each compute for 6 ms and are killed
 *   pidfd    one by pidfd_spawn, which goes on after its parent has left */
#include "../answers/answer.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { BURST = 600, BARE = 3, DYING = 300 };

NAMED static void job(double seconds) {
    COMPUTE(seconds);
}

static void burst(void) {
    atomic_long *spent =
        mmap(NULL, sizeof *spent, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    getchar();
    for (int i = 0; i < BURST; i++) {
        pid_t child = fork();
        CHECK(child >= 0, "fork: %m");
        if (child == 0) {
            job(0.003);
            *spent += clock();
            exit(0);
        }
    }
    while (wait(NULL) > 0) {
    }
    printf("all %f\nready\n", (double)(*spent + clock()) / CLOCKS_PER_SEC);
}

int main(int argc, char **argv) {
    (void)argc;
    char *again[] = {argv[0], "job", NULL};
    pid_t child;
    if (has_argument(argv, "job")) {
        job(0.3);
    } else if (has_argument(argv, "burst")) {
        burst();
    } else if (has_argument(argv, "die")) {
        for (int i = 0; i < DYING; i++, wait(NULL))
            if (fork() == 0) {
                job(0.006);
                raise(SIGKILL);
            }
        printf("job %f\n", DYING * 0.006);
    } else if (has_argument(argv, "bare")) {
        CHECK(posix_spawn(&child, "/missing", NULL, NULL, again, environ) != 0, "it started");
        for (int i = 0; i < BARE; i++) {
            CHECK(posix_spawn(&child, argv[0], NULL, NULL, again, (char *[]){NULL}) == 0,
                  "no child");
            reap(child, 0, "a child");
        }
    } else {
        /* An older glibc has none, and then a look for it must not find ours. */
        void *library = dlopen("libc.so.6", RTLD_LAZY);
        __typeof__(posix_spawn) *spawn = dlvsym(RTLD_DEFAULT, "pidfd_spawn", "GLIBC_2.39");
        if (!dlsym(library, "pidfd_spawn")) {
            CHECK(!dlsym(RTLD_DEFAULT, "pidfd_spawn"), "pidfd_spawn has appeared");
            spawn = posix_spawn;
        }
        CHECK(spawn(&child, argv[0], NULL, NULL, again, environ) == 0, "no child");
    }
    return 0;
}
