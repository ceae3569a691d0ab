/* Eight threads share a core. Each computes for 1 ms and sleeps for 2, so most of its wait for the
 * core is inside the sleep's call. */
#include "answer.h"

#include <sched.h>
#include <stdatomic.h>

enum { THREADS = 8 };

static atomic_long computing_us, napping_us;
static int turns_per_ms;
static cpu_set_t one_core;

NAMED static void compute(void) {
    double began = now();
    spin(turns_per_ms);
    computing_us += (long)((now() - began) * 1e6);
}

NAMED static void nap(void) {
    double began = now();
    sleep_for(0.002);
    napping_us += (long)((now() - began) * 1e6);
}

static void *run(void *unused) {
    sched_setaffinity(0, sizeof one_core, &one_core);
    for (double end = now() + 5; now() < end; nap())
        compute();
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    double began = thread_cpu();
    spin(20000000);
    turns_per_ms = (int)(20000 / (thread_cpu() - began));
    CPU_SET(sched_getcpu(), &one_core);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(run, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("compute %f\nnap %f\n", (double)computing_us / 1e6, (double)napping_us / 1e6);
    return 0;
}
