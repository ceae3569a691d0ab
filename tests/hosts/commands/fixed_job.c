/* Does a fixed job, of which only the sorting varies. Usage: fixed_job SORT_MS [wait]
 * With `wait` it then stays, as a server does, and exits in good order at SIGTERM. */
#include "tests/hosts/host.h"

static double cpu_ms(void) {
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

/* The turns differ, or the compiler would make the stages one function. */
#define STAGE(name, turns)                                \
    KEEP_NAME static void name(double ms) {               \
        for (double end = cpu_ms() + ms; cpu_ms() < end;) \
            spin(turns);                                  \
    }

STAGE(read_rows, 200000)
STAGE(sort_rows, 210000)

int main(int argc, char **argv) {
    read_rows(400);
    sort_rows(strtod(argv[1], NULL));
    if (argc > 2) {
        sigset_t stop;
        sigemptyset(&stop);
        sigaddset(&stop, SIGTERM);
        sigprocmask(SIG_BLOCK, &stop, NULL);
        fputs("ready\n", stderr);
        sigwait(&stop, &(int){0});
    }
    return 0;
}
