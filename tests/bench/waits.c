/* Hosts whose waits have targets: waits NAME AMOUNT. They go on until standard input closes.
 * At most one thread is active. */
#include "../hosts/answers/answer.h"
#include "../hosts/waits/peers.h"

#include <sys/resource.h>

enum { STACK_BYTES = 128 * 1024, PAUSE_MS = 5 };

static int listener, epoll, *senders, pause_ms;
static long connections;

static void *read_for_ever(void *fd) {
    char byte;
    while (read((int)(long)fd, &byte, 1) == 1) {
    }
    return NULL;
}

/* After each wait, it sends itself a request and serves it. */
static void *loop(void *unused) {
    for (long turn = 0;; turn++) {
        struct epoll_event event;
        char byte = '?';
        if (epoll_wait(epoll, &event, 1, pause_ms) == 1)
            CHECK(read(event.data.fd, &byte, 1) == 1, "read: %m");
        else
            CHECK(write(senders[turn % connections], &byte, 1) == 1, "write: %m");
    }
    return unused;
}

/* Every wait is on a socket that the collector has not seen before. */
static void *reconnect(void *own_epoll) {
    for (int door = listening("127.0.0.1", 8);;) {
        int fd = connected("127.0.0.1", port_of(door), SOCK_STREAM), peer = accept(door, 0, 0);
        if (own_epoll) {
            watch(*(int *)own_epoll, fd, EPOLLIN);
            epoll_wait(*(int *)own_epoll, &(struct epoll_event){0}, 1, PAUSE_MS);
        } else {
            poll(&(struct pollfd){fd, POLLIN}, 1, PAUSE_MS);
        }
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
        close(fd);
        close(peer);
    }
    return NULL;
}

static void serve(long sockets) {
    connections = sockets / 2;
    senders = calloc((size_t)connections, sizeof *senders);
    for (long i = 0; i < connections; i++) {
        senders[i] = connected("127.0.0.1", port_of(listener), SOCK_STREAM);
        struct epoll_event event = {EPOLLIN, {.fd = accept(listener, NULL, NULL)}};
        CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, event.data.fd, &event) == 0, "too few descriptors");
    }
    start(loop, NULL);
}

static void park_readers(long threads) {
    for (long i = 0; i < threads; i++) {
        int ends[2] = {i % 2 ? connected("127.0.0.1", port_of(listener), SOCK_STREAM) : -1};
        CHECK(i % 2 ? accept(listener, NULL, NULL) >= 0 : pipe(ends) == 0, "too few descriptors");
        start_with_stack(read_for_ever, (void *)(long)ends[0], STACK_BYTES);
    }
}

int main(int argc, char **argv) {
    static int own_epoll;
    struct rlimit limit;
    CHECK(argc == 3 && getrlimit(RLIMIT_NOFILE, &limit) == 0, "usage: waits NAME AMOUNT");
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    listener = listening("127.0.0.1", 64);
    epoll = epoll_create1(0);
    own_epoll = epoll_create1(0);
    pause_ms = has_argument(argv, "serve") ? PAUSE_MS : -1;
    (has_argument(argv, "readers") ? park_readers : serve)(strtol(argv[2], NULL, 10));
    if (has_argument(argv, "reconnect") || has_argument(argv, "reconnect-epoll"))
        start(reconnect, has_argument(argv, "reconnect") ? NULL : &own_epoll);
    stand_by();
    return 0;
}
