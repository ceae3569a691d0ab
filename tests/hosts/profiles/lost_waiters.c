/* Waiters leave a lock in some odd way, named by the argument. Afterwards `alone` uses the lock
 * with nobody waiting. Prints the seconds within which `blamed` kept others waiting. */
#include "steps.h"

#include <proftop.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <ucontext.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static int is_rwlock;
static const char *way;
static sigjmp_buf jump;
static ucontext_t context;
static atomic_int waiter_tid, has_left;

static int is(const char *name) {
    return strcmp(way, name) == 0;
}

static void take(void) {
    CHECK(!(is_rwlock ? pthread_rwlock_wrlock(&rwlock) : pthread_mutex_lock(&mutex)), "no lock");
}

static void give(void) {
    CHECK(!(is_rwlock ? pthread_rwlock_unlock(&rwlock) : pthread_mutex_unlock(&mutex)), "no lock");
}

static void on_signal(int number) {
    if (is("longjmp"))
        siglongjmp(jump, 1);
    if (is("setcontext"))
        setcontext(&context);
    pthread_exit(NULL);
}

static void *waiter(void *unused) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + 50000000) / 1000000000;
    deadline.tv_nsec = (deadline.tv_nsec + 50000000) % 1000000000;
    if (is("timeout") || is("reuse"))
        return used((void *)(long)(is_rwlock ? pthread_rwlock_timedwrlock(&rwlock, &deadline)
                                             : pthread_mutex_timedlock(&mutex, &deadline)));
    getcontext(&context);
    if (!sigsetjmp(jump, 1) && !waiter_tid) {
        waiter_tid = gettid();
        take();
        give();
        return NULL;
    }
    for (has_left = 1;;)
        pause();
}

/* Returns once the waiter sleeps in the lock. */
static pthread_t start_waiter(void) {
    char path[64], text[256] = "";
    waiter_tid = 0;
    pthread_t thread = start(waiter, NULL);
    while (!waiter_tid)
        usleep(1000);
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", waiter_tid);
    while (!strstr(text, ") S ")) {
        FILE *file = fopen(path, "r");
        CHECK(file && fgets(text, sizeof text, file), "cannot read %s", path);
        fclose(file);
    }
    usleep(50000);
    return thread;
}

KEEP_NAME static void blamed(void) {
    give();
    used(NULL);
}

KEEP_NAME static void alone(void) {
    for (int i = 0; i < 3; i++) {
        usleep(110000);
        take();
        if (!is_rwlock) /* Unlike an unlock, this always looks for waiters. */
            pthread_cond_timedwait(&(pthread_cond_t)PTHREAD_COND_INITIALIZER, &mutex,
                                   &(struct timespec){0});
        give();
    }
    used(NULL);
}

/* The lock changes hands while the probes are off, so none of that time is `blamed`'s. */
static double pass_on_while_stopped(void) {
    pthread_rwlock_rdlock(&rwlock);
    pthread_t thread = start_waiter();
    proftop_stop();
    usleep(300000);
    pthread_rwlock_rdlock(&rwlock);
    double began = now();
    give();
    CHECK(proftop_start(NULL) == PROFTOP_OK, "cannot start again");
    usleep(50000);
    blamed();
    pthread_join(thread, NULL);
    return now() - began;
}

static double lose_waiter(void) {
    double began = now();
    take();
    pthread_t thread = is("timeout") || is("reuse") ? start(waiter, NULL) : start_waiter();
    if (is("fork")) {
        pid_t child = fork();
        if (!child) {
            /* glibc's rwlock stays promised to the waiter, so a child must make it anew. */
            mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
            rwlock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
            alone();
            exit(0);
        }
        blamed();
        double waited = now() - began;
        pthread_join(thread, NULL);
        reap(child, 0, "the child");
        return waited;
    }
    if (!is("timeout") && !is("reuse"))
        pthread_kill(thread, SIGUSR1);
    if (is("longjmp") || is("setcontext"))
        while (!has_left)
            usleep(1000);
    else
        pthread_join(thread, NULL);
    double waited = now() - began;
    usleep(200000);
    if (!is("reuse"))
        blamed();
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    rwlock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
    return waited;
}

int main(int argc, char **argv) {
    way = argv[1];
    is_rwlock = has_argument(argv, "rwlock");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    printf("waited %f\n", is("restart") ? pass_on_while_stopped() : lose_waiter());
    alone();
}
