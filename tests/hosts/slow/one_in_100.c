/* one_in_100 CAUSE [hang] [stay]: an event loop named "server" answers 400 requests. Most take 1
 * ms, and one in a hundred 120 ms more, in the function CAUSE: computes, sleeps or locks. It prints
 * how long the other requests took that the machine made as slow. With "hang", one more never ends.
 * With "stay", each line of input brings 100 more. With -DSPANS, the requests are the spans
 * "browse" and "checkout". */
#include "../answers/answer.h"

#include <semaphore.h>
#include <stdbool.h>
#include <sys/epoll.h>

#ifdef SPANS
#include "proftop.h"
#else
#define proftop_span_begin(name) ((void)0)
#define proftop_span_end() ((void)0)
#endif

enum { REQUESTS = 400, SLOW_EVERY = 100 };

static const double slow_seconds = 0.12, threshold_seconds = 0.1;

static int requests[2];
static const char *cause;
static double innocent_seconds;
static sem_t answered, wants_lock;
pthread_mutex_t rates_lock = PTHREAD_MUTEX_INITIALIZER;

KEEP_NAME static void ordinary(void) {
    (void)COMPUTE(0.001);
}

KEEP_NAME static void computes(void) {
    (void)COMPUTE(slow_seconds);
}

KEEP_NAME static void sleeps(void) {
    sleep_for(slow_seconds);
    spin(1);
}

KEEP_NAME static void locks(void) {
    sem_post(&wants_lock);
    pthread_mutex_lock(&rates_lock);
    pthread_mutex_unlock(&rates_lock);
    spin(1);
}

KEEP_NAME static void hangs(void) {
    for (;;)
        pause();
}

KEEP_NAME static void handle(char kind) {
    double began = now();
    proftop_span_begin(kind == 'o' ? "browse" : "checkout");
    if (kind == 'o')
        ordinary();
    else if (kind == 'h')
        hangs();
    else
        strcmp(cause, "computes") == 0 ? computes()
        : strcmp(cause, "sleeps") == 0 ? sleeps()
                                       : locks();
    proftop_span_end();
    double guilty = kind == 'o' ? 0 : now() - began;
    sem_post(&answered);
    if (now() - began > threshold_seconds)
        innocent_seconds += now() - began - guilty;
}

static void *serve(void *unused) {
    pthread_setname_np(pthread_self(), "server");
    int epoll = epoll_create1(0);
    epoll_ctl(epoll, EPOLL_CTL_ADD, requests[0], &(struct epoll_event){EPOLLIN});
    for (char kind; epoll_wait(epoll, &(struct epoll_event){0}, 1, -1) == 1; handle(kind))
        CHECK(read(requests[0], &kind, 1) == 1, "read: %m");
    return unused;
}

/* It polls, since to wait on the semaphore would give this thread turns too. */
static void take(sem_t *semaphore) {
    while (sem_trywait(semaphore) != 0)
        sleep_for(0.0005);
}

static void ask(char kind) {
    bool holds_lock = kind == 's' && strcmp(cause, "locks") == 0;
    if (holds_lock)
        pthread_mutex_lock(&rates_lock);
    CHECK(write(requests[1], &kind, 1) == 1, "write: %m");
    if (holds_lock) {
        take(&wants_lock);
        sleep_for(slow_seconds);
        pthread_mutex_unlock(&rates_lock);
    }
    if (kind != 'h')
        take(&answered);
}

static void ask_many(int count) {
    for (int i = 0; i < count; i++)
        ask(i % SLOW_EVERY == SLOW_EVERY / 2 ? 's' : 'o');
}

int main(int argc, char **argv) {
    cause = argv[1];
    CHECK(pipe(requests) == 0, "pipe: %m");
    start(serve, NULL);
    sleep_for(0.1);
    ask_many(REQUESTS);
    sleep_for(0.05);
    if (has_argument(argv, "hang"))
        ask('h');
    fprintf(stderr, "innocent %f\nready\n", innocent_seconds);
    for (char line[16]; has_argument(argv, "stay") && fgets(line, sizeof line, stdin);)
        ask_many(SLOW_EVERY);
    return 0;
}
