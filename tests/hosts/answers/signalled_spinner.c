/* A thread spins, on one CPU with another that keeps sending it a signal with an empty handler. Its
 * samples then often come together with that signal. */
#include "answer.h"

#include <sched.h>
#include <stdatomic.h>

static atomic_bool is_over;

static void on_signal(int number) {
    (void)number;
}

NAMED static void *spins(void *unused) {
    while (thread_cpu() < 1.5)
        spin(200000);
    is_over = 1;
    return unused;
}

int main(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0, "sched_setaffinity: %m");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    pthread_t spinner = start(spins, NULL);
    for (; !is_over; burn(0.001))
        pthread_kill(spinner, SIGUSR1);
    pthread_join(spinner, NULL);
    return 0;
}
