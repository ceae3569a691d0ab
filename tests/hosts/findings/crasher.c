/* Obeys lines on its input: "w" has a worker crash, "c" crashes, and a number sets the gauge
 * "depth". Each is echoed once it is done. */
#include "../host.h"

#include <proftop.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

KEEP_NAME static void load_catalog(void) {
    kept = malloc(64 << 20);
}

/* The worker is never reaped, so that any kernel can tell how it ended. */
static void lose_worker(void) {
    pid_t worker = fork();
    if (worker == 0) {
        usleep(300000);
        raise(SIGSEGV);
    }
    waitid(P_PID, (id_t)worker, &(siginfo_t){0}, WEXITED | WNOWAIT);
}

int main(void) {
    struct proftop_meter *depth;
    proftop_gauge("depth", &depth);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    load_catalog();
    for (char line[32] = "ready\n";
         fputs(line, stdout), fflush(stdout), fgets(line, sizeof line, stdin);) {
        if (line[0] == 'c')
            abort();
        else if (line[0] == 'w')
            lose_worker();
        else
            proftop_gauge_set(depth, strtod(line, NULL));
    }
}
