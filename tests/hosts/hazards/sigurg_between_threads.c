/* Sends SIGURG to a computing thread thousands of times, each after the last was acknowledged.
 * None may be doubled or lost, though the kernel merges one that finds another still pending. */
#include "../host.h"

#include <semaphore.h>
#include <stdatomic.h>

static atomic_int received, strays, stop;
static sem_t acknowledged;
static _Thread_local int is_target;

static void on_urgent(int sig) {
    (void)sig;
    if (is_target)
        received++;
    else
        strays++;
    sem_post(&acknowledged);
}

static void *compute(void *arg) {
    is_target = 1;
    sem_post(&acknowledged);
    while (!stop)
        work(0.01);
    work(0.05);
    return arg;
}

static void await(int number) {
    struct timespec limit;
    clock_gettime(CLOCK_MONOTONIC, &limit);
    limit.tv_sec += PATIENCE;
    CHECK(sem_clockwait(&acknowledged, CLOCK_MONOTONIC, &limit) == 0,
          "signal %d was not acknowledged: %m", number);
}

int main(void) {
    struct sigaction action = {.sa_handler = on_urgent};
    CHECK(sigaction(SIGURG, &action, NULL) == 0, "sigaction: %m");
    sem_init(&acknowledged, 0, 0);
    pthread_t target = start(compute, NULL);
    await(0);
    int sent = 0;
    for (double end = now() + 1.2; now() < end;) {
        CHECK(pthread_kill(target, SIGURG) == 0, "pthread_kill failed");
        await(++sent);
        CHECK(received == sent, "%d signals received of %d sent", (int)received, sent);
        burn(sent % 16 * 5e-6);
    }
    stop = 1;
    pthread_join(target, NULL);
    CHECK(received == sent && strays == 0, "%d signals received of %d sent, and %d strays",
          (int)received, sent, (int)strays);
    puts("ok");
    return 0;
}
