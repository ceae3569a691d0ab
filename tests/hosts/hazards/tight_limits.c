/* Restricts itself, then starts threads, forks and execs, which must all still work. By argument:
 *   file-size      RLIMIT_FSIZE is 0, so growing any file, even one in memory, kills it
 *   address-space  RLIMIT_AS leaves 4 MiB, of which it needs under half
 *   mlockall       every present and future mapping is locked, and counts against RLIMIT_MEMLOCK */
#include "../host.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { THREADS = 4, STACK = 128 * 1024, HEADROOM = 4 << 20, USUAL_MEMLOCK = 8 << 20 };

static rlim_t set_soft_limit(int resource, rlim_t value) {
    struct rlimit limit;
    CHECK(getrlimit(resource, &limit) == 0, "getrlimit: %m");
    rlim_t old = limit.rlim_cur;
    limit.rlim_cur = value;
    CHECK(setrlimit(resource, &limit) == 0, "setrlimit: %m");
    return old;
}

static rlim_t mapped_bytes(void) {
    char line[256];
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(line, sizeof line, file), "reading statm: %m");
    fclose(file);
    return strtoul(line, NULL, 10) * getpagesize();
}

static void lock_memory(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_MEMLOCK, &limit) == 0, "getrlimit: %m");
    if (limit.rlim_cur < USUAL_MEMLOCK) {
        fprintf(stderr, "not exercised: mlockall: the limit is too low\n");
    } else if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) {
        CHECK(errno == ENOMEM || errno == EPERM, "mlockall: %m");
        fprintf(stderr, "not exercised: mlockall: %m\n");
    }
}

static void *brief(void *arg) {
    work(0.08);
    return arg;
}

static void run_threads(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_with_stack(brief, NULL, STACK);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void run_processes(char *name) {
    for (int i = 0; i < 4; i++) {
        pid_t pid = fork();
        CHECK(pid >= 0, "fork: %m");
        if (pid == 0) {
            if (i % 2) {
                execl("/proc/self/exe", name, "copy", (char *)NULL);
                _exit(127);
            }
            run_threads();
            exit(7);
        }
        reap(pid, 7, i % 2 ? "the child that execs" : "the child");
        run_threads();
        work(0.08);
    }
}

int main(int argc, char **argv) {
    (void)argc;
    mallopt(M_ARENA_MAX, 1); /* Each further arena would reserve 64 MiB. */
    if (has_argument(argv, "copy")) {
        run_threads();
        return 7;
    }
    work(0.2);
    if (has_argument(argv, "file-size")) {
        rlim_t old = set_soft_limit(RLIMIT_FSIZE, 0);
        run_processes(argv[0]);
        set_soft_limit(RLIMIT_FSIZE, old); /* stdout may be a file. */
    } else {
        if (has_argument(argv, "mlockall"))
            lock_memory();
        else
            set_soft_limit(RLIMIT_AS, mapped_bytes() + HEADROOM);
        run_processes(argv[0]);
    }
    puts("ok");
    return 0;
}
