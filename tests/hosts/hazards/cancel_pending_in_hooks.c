/* With a cancellation pending, a thread makes calls that are not cancellation points: none may act
 * on it. sem_wait and pthread_join are such points, and must. */
#include "../host.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *_Atomic step;
static pthread_t helper;
static pid_t child;
static sem_t never, released;

static void *contend(void *arg) {
    for (int i = 0; i < 10; i++) {
        pthread_mutex_lock(&lock);
        burn(200e-6);
        pthread_mutex_unlock(&lock);
    }
    return arg;
}

static void *call_everything(void *returns) {
    pthread_cancel(pthread_self());
    step = "malloc or free";
    work(0.02);
    void *volatile block = realloc(calloc(1, 1 << 20), 8 << 20);
    free(block);

    step = "mmap or munmap";
    munmap(mmap(NULL, 8 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 8 << 20);

    step = "sigaction or pthread_sigmask";
    struct sigaction action = {.sa_handler = SIG_IGN}, old_action;
    sigset_t all, old_mask;
    sigfillset(&all);
    sigaction(SIGURG, &action, &old_action);
    sigaction(SIGURG, &old_action, NULL);
    pthread_sigmask(SIG_BLOCK, &all, &old_mask);
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);

    step = "fork";
    child = fork();
    if (child == 0) {
        work(0.002); /* The cancellation is pending here too, and would give status 0. */
        _exit(7);
    }

    step = "pthread_create";
    helper = start(contend, NULL);
    step = "a mutex call";
    contend(NULL);

    step = NULL;
    if (!returns)
        pthread_testcancel();
    return returns;
}

static void check_not_cancelled_early(void *returns) {
    void *result;
    step = "pthread_cancel";
    pthread_join(start(call_everything, returns), &result);
    CHECK(!step, "the thread was cancelled in %s", (const char *)step);
    CHECK(result == (returns ? returns : PTHREAD_CANCELED), "%s",
          returns ? "the thread was cancelled after it returned" : "the cancellation was lost");
    pthread_join(helper, NULL);
    CHECK(child > 0, "fork failed");
    reap(child, 7, "the child");
}

static void *wait_for(void *semaphore) {
    sem_wait(semaphore);
    return NULL;
}

static void *join(void *thread) {
    pthread_join(*(pthread_t *)thread, NULL);
    return NULL;
}

static void check_cancelled(void *(*body)(void *), void *arg, double delay, const char *what) {
    void *result;
    pthread_t thread = start(body, arg);
    work(delay);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    CHECK(result == PTHREAD_CANCELED, "%s returned instead of being cancelled", what);
}

int main(void) {
    sem_init(&never, 0, 0);
    sem_init(&released, 0, 0);
    double end = now() + 1.2;
    for (int i = 0; now() < end; i++) {
        check_not_cancelled_early(i % 2 ? &end : NULL);
        /* With no delay the request mostly comes before the call, else during it. */
        double delay = i % 3 * 0.002;
        check_cancelled(wait_for, &never, delay, "sem_wait");
        pthread_t parked = start(wait_for, &released);
        check_cancelled(join, &parked, delay, "pthread_join");
        sem_post(&released);
        CHECK(pthread_join(parked, NULL) == 0, "a cancelled join left its target unjoinable");
    }
    puts("ok");
    return 0;
}
