/* Makes a pipe for each job, and closes one end. The twin closes the others in a sweep, every four
 * seconds: a sawtooth. */
#include "growth.h"

enum { JOBS_A_SWEEP = 40 };

KEEP_NAME static int make_job_pipe(void) {
    int ends[2];
    CHECK(pipe(ends) == 0, "pipe: %m");
    close(ends[1]);
    return ends[0];
}

int main(int argc, char **argv) {
    say_ready();
    for (;;) {
        int pipes[JOBS_A_SWEEP];
        for (int i = 0; i < JOBS_A_SWEEP; i++, sleep_ms(100))
            pipes[i] = make_job_pipe();
        for (int i = 0; has_argument(argv, "healthy") && i < JOBS_A_SWEEP; i++)
            close(pipes[i]);
    }
}
