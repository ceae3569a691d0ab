/* Four threads alternate CPU bursts of under 1 ms with 1 ms blocking calls.
 * Every call must run its full time and never fail with EINTR. */
#include "../host.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>

enum { NANOSLEEP, POLL, EPOLL_WAIT, SELECT, SEM_TIMEDWAIT, RECV, KINDS };

static const char *const names[KINDS] = {"nanosleep", "poll",          "epoll_wait",
                                         "select",    "sem_timedwait", "recv"};

struct idle {
    int epoll;
    int sockets[2];
    sem_t sem;
};

static void idle_init(struct idle *idle, int ms) {
    struct timeval timeout = {0, ms * 1000};
    idle->epoll = epoll_create1(0);
    CHECK(idle->epoll >= 0, "epoll_create1: %m");
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, idle->sockets) == 0, "socketpair: %m");
    CHECK(setsockopt(idle->sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0,
          "setsockopt: %m");
    sem_init(&idle->sem, 0, 0);
}

/* Makes one call that can only end by timing out. */
static void block_once(struct idle *idle, int kind, int ms) {
    struct timespec ts = {0, ms * 1000000L};
    struct timeval tv = {0, ms * 1000};
    struct epoll_event event;
    double slack_ms = 0.1, began = now();
    int timed_out = 0;
    char byte;

    errno = 0;
    switch (kind) {
    case NANOSLEEP:
        timed_out = nanosleep(&ts, NULL) == 0;
        break;
    case POLL:
        timed_out = poll(NULL, 0, ms) == 0;
        break;
    case EPOLL_WAIT:
        timed_out = epoll_wait(idle->epoll, &event, 1, ms) == 0;
        break;
    case SELECT:
        timed_out = select(0, NULL, NULL, NULL, &tv) == 0;
        break;
    case SEM_TIMEDWAIT:
        clock_gettime(CLOCK_REALTIME, &ts);
        ts.tv_nsec += ms * 1000000L;
        ts.tv_sec += ts.tv_nsec / 1000000000;
        ts.tv_nsec %= 1000000000;
        timed_out = sem_timedwait(&idle->sem, &ts) < 0 && errno == ETIMEDOUT;
        break;
    case RECV:
        slack_ms = 10; /* Socket timeouts are counted in kernel ticks. */
        timed_out = recv(idle->sockets[0], &byte, 1, 0) < 0 && errno == EAGAIN;
        break;
    }
    CHECK(timed_out, "%s did not time out: %m", names[kind]);
    double took_ms = (now() - began) * 1000;
    CHECK(took_ms >= ms - slack_ms, "%s took %.2f ms of %d", names[kind], took_ms, ms);
}

static void *alternate(void *arg) {
    struct idle idle;
    idle_init(&idle, 1);
    double end = now() + 1.5;
    for (int i = 0; now() < end; i++) {
        burn((1 + i % 17) * 50e-6);
        block_once(&idle, i % KINDS, 1);
    }
    return arg;
}

int main(void) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        threads[i] = start(alternate, NULL);
    alternate(NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    return 0;
}
