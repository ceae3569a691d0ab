/* Computes on threads that pthread_create's callers never made: with "timer", glibc's for a
 * SIGEV_THREAD timer; otherwise its own for asynchronous reads, whose callbacks no hook sees. */
#include "answer.h"

#include <aio.h>
#include <fcntl.h>
#include <semaphore.h>

static sem_t is_done;

NAMED static void callback(union sigval unused) {
    (void)unused;
    COMPUTE(0.03);
    sem_post(&is_done);
}

NAMED static void afterwards(void) {
    COMPUTE(0.3);
}

int main(int argc, char **argv) {
    (void)argc;
    char byte;
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = callback};
    struct aiocb request = {.aio_fildes = open("/dev/zero", O_RDONLY),
                            .aio_buf = &byte,
                            .aio_nbytes = 1,
                            .aio_sigevent = event};
    int uses_timer = has_argument(argv, "timer");
    sem_init(&is_done, 0, 0);
    CHECK(!uses_timer || timer_create(CLOCK_MONOTONIC, &event, &timer) == 0, "timer_create: %m");
    for (int i = 0; i < 25; i++) {
        if (uses_timer)
            timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000}}, NULL);
        else
            aio_read(&request);
        sem_wait(&is_done);
    }
    afterwards();
    printf("all %f\n", (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
