/* A signal that is ignored, but blocked in the thread that it is sent to, wakes another thread,
 * whose wait the kernel resumes unseen: system() does that with SIGCHLD. No such wait may fail or
 * end early. */
#include "../host.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

static atomic_bool is_ending;

static void wait_2ms(int kind, sem_t *semaphore) {
    struct timespec time = {0, 2000000};
    double began = now();
    if (kind == 0) {
        CHECK(nanosleep(&time, NULL) == 0, "nanosleep: %m");
    } else if (kind == 1) {
        CHECK(poll(NULL, 0, 2) == 0, "poll: %m");
    } else {
        clock_gettime(CLOCK_MONOTONIC, &time);
        time.tv_sec += (time.tv_nsec + 2000000) / 1000000000;
        time.tv_nsec = (time.tv_nsec + 2000000) % 1000000000;
        CHECK(sem_clockwait(semaphore, CLOCK_MONOTONIC, &time) < 0 && errno == ETIMEDOUT,
              "sem_clockwait: %m");
    }
    CHECK(now() - began >= 0.002, "wait %d ended early", kind);
}

static void *sleeper(void *unused) {
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    for (int i = 0; !is_ending; i++) {
        work(0.0003);
        wait_2ms(i % 3, &semaphore);
    }
    return unused;
}

int main(void) {
    pthread_t threads[] = {start(sleeper, NULL), start(sleeper, NULL)};
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    for (double end = now() + 1.5; now() < end; work(0.00002))
        kill(getpid(), SIGCHLD);
    is_ending = true;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    return 0;
}
