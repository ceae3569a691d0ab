/* one_in_100 CAUSE [hang] [stay] [patient]: an event loop named "server" answers 400 requests. Most
 * take 1 ms, and one in a hundred 120 ms more, in the function CAUSE: computes, sleeps or locks. It
 * prints how long the other requests took that the machine made as slow. With "hang", one more
 * never ends. With "stay", each line of input brings 100 more. With -DSPANS, the requests are the
 * spans "browse" and "checkout". With "patient", a slow wait goes on until the collector has had a
 * CPU. */
#include "../answers/answer.h"

#include <semaphore.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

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
static sem_t answered;
pthread_mutex_t rates_lock = PTHREAD_MUTEX_INITIALIZER;

static pid_t collector;

static pid_t find_collector(void) {
    struct sockaddr_un address = {AF_UNIX};
    struct ucred peer;
    snprintf(address.sun_path, sizeof address.sun_path, "%s", getenv("PROFTOP_SOCKET") ?: "");
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
              getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0,
          "the collector: %m");
    close(fd);
    return peer.pid;
}

/* How often it has gone back to sleep. */
static long collector_rounds(void) {
    char line[256];
    long rounds = 0;
    snprintf(line, sizeof line, "/proc/%d/status", collector);
    FILE *status = fopen(line, "r");
    CHECK(status, "%s: %m", line);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "voluntary_ctxt_switches:", 24) == 0)
            rounds = strtol(line + 24, NULL, 10);
    fclose(status);
    return rounds;
}

/* The collector looks at a turn by the time it is 35 ms old, if it gets to run. */
static void wait_slowly(void) {
    sleep_for(slow_seconds / 3);
    long rounds = collector ? collector_rounds() : 0;
    do
        sleep_for(slow_seconds * 2 / 3);
    while (collector && collector_rounds() < rounds + 3);
}

KEEP_NAME static void ordinary(void) {
    (void)COMPUTE(0.001);
}

KEEP_NAME static void computes(void) {
    (void)COMPUTE(slow_seconds);
}

KEEP_NAME static void sleeps(void) {
    wait_slowly();
    spin(1);
}

KEEP_NAME static void locks(void) {
    pthread_mutex_lock(&rates_lock);
    pthread_mutex_unlock(&rates_lock);
    spin(1);
}

KEEP_NAME static void hangs(void) {
    for (;;)
        pause();
}

KEEP_NAME static void handle(char kind) {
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
    spin(1);
}

static void answer(void) {
    char kind;
    double began = now();
    CHECK(read(requests[0], &kind, 1) == 1, "read: %m");
    double handled_from = now();
    handle(kind);
    double guilty = kind == 'o' ? 0 : now() - handled_from;
    sem_post(&answered);
    if (now() - began > threshold_seconds)
        innocent_seconds += now() - began - guilty;
}

static void *serve(void *unused) {
    pthread_setname_np(pthread_self(), "server");
    int epoll = epoll_create1(0);
    epoll_ctl(epoll, EPOLL_CTL_ADD, requests[0], &(struct epoll_event){EPOLLIN});
    while (epoll_wait(epoll, &(struct epoll_event){0}, 1, -1) == 1)
        answer();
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
        /* glibc's lock word is 2 once a thread waits. */
        while (__atomic_load_n(&rates_lock.__data.__lock, __ATOMIC_RELAXED) != 2)
            sleep_for(0.0005);
        wait_slowly();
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
    collector = has_argument(argv, "patient") ? find_collector() : 0;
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
