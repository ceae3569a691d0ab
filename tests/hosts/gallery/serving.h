/* For the gallery's servers that lose time. Given the argument "outside", one plays what is not
 * profiled: its clients, peers and neighbours.
 * The two sides share a folder, where a listener leaves its port in a file. */
#ifndef TESTS_GALLERY_SERVING_H
#define TESTS_GALLERY_SERVING_H

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "gallery/gallery.h"

static inline bool is_sick(char **argv) {
    return !has_argument(argv, "healthy");
}

static inline double cpu_ms(void) {
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

/* Uses that much CPU time on any machine. A macro, so that the time is the caller's own. */
#define COMPUTE(ms)                                         \
    for (double until = cpu_ms() + (ms); cpu_ms() < until;) \
        for (volatile int step = 0; step < 30000; step++)

#define SLEEP(ms) usleep((useconds_t)((ms)*1000))

/* After a last call, keeps its caller on the stack. */
#define STAY() __asm__ volatile("")

static inline void *as_pointer(int number) {
    return (void *)(intptr_t)number;
}
static inline int as_number(void *pointer) {
    return (int)(intptr_t)pointer;
}

static inline void start_named(const char *name, void *(*body)(void *), int argument) {
    pthread_t thread = start(body, as_pointer(argument));
    pthread_setname_np(thread, name);
    pthread_detach(thread);
}

static inline __attribute__((noreturn)) void rest(void) {
    for (;;)
        pause();
}

/* Keeps this thread, and those that it starts, on the last core that it may use. */
static inline void use_one_core(void) {
    cpu_set_t cores;
    CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0, "sched_getaffinity: %m");
    int last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &cores))
        last--;
    CPU_ZERO(&cores);
    CPU_SET(last, &cores);
    CHECK(sched_setaffinity(0, sizeof cores, &cores) == 0, "sched_setaffinity: %m");
}

static inline struct sockaddr_in loopback(int port) {
    struct sockaddr_in address;
    memset(&address, 0, sizeof address);
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return address;
}

/* Binds a socket of that type to a free port, and leaves the port under the name. */
static inline int bind_as(const char *name, int type) {
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, type, 0);
    CHECK(bind(fd, (struct sockaddr *)&address, size) == 0, "bind: %m");
    CHECK(type != SOCK_STREAM || listen(fd, 128) == 0, "listen: %m");
    CHECK(getsockname(fd, (struct sockaddr *)&address, &size) == 0, "getsockname: %m");
    char port[8];
    snprintf(port, sizeof port, "%d", ntohs(address.sin_port));
    CHECK(symlink(port, name) == 0, "symlink: %m");
    return fd;
}

static inline int listen_as(const char *name) {
    return bind_as(name, SOCK_STREAM);
}

static inline int connect_by(const char *name, int type) {
    char port[8] = "";
    while (readlink(name, port, sizeof port - 1) < 0)
        SLEEP(5);
    struct sockaddr_in address = loopback(atoi(port));
    int fd = socket(AF_INET, type, 0);
    CHECK(connect(fd, (struct sockaddr *)&address, sizeof address) == 0, "connect: %m");
    return fd;
}

static inline int connect_with(const char *name) {
    return connect_by(name, SOCK_STREAM);
}

/* Requests and replies are one byte long. */
#define PUT(fd) (send(fd, "x", 1, MSG_NOSIGNAL) == 1)
#define GET(fd)                     \
    __extension__({                 \
        char byte;                  \
        recv(fd, &byte, 1, 0) == 1; \
    })

/* Gives each connection a thread, whose argument is the descriptor. */
static inline __attribute__((noreturn)) void serve_by_threads(int listener, void *(*body)(void *)) {
    for (;;) {
        int fd = accept(listener, NULL, NULL);
        if (fd >= 0)
            start_named("connection", body, fd);
    }
}

/* Answers every connection in one thread, with a call of `handle` for each request. */
static inline __attribute__((noreturn)) void serve_by_epoll(int listener, void (*handle)(void)) {
    int loop = epoll_create1(0);
    struct epoll_event events[16] = {{EPOLLIN, {.fd = listener}}};
    epoll_ctl(loop, EPOLL_CTL_ADD, listener, events);
    for (;;)
        for (int i = 0, count = epoll_wait(loop, events, 16, 1000); i < count; i++) {
            int fd = events[i].data.fd;
            if (fd == listener) {
                struct epoll_event added = {EPOLLIN, {.fd = accept(listener, NULL, NULL)}};
                epoll_ctl(loop, EPOLL_CTL_ADD, added.data.fd, &added);
            } else if (GET(fd)) {
                handle();
                (void)PUT(fd);
            } else {
                close(fd);
            }
        }
}

static inline void *client(void *pause_ms) {
    int fd = connect_with("front");
    while (PUT(fd) && GET(fd))
        SLEEP(as_number(pause_ms));
    return NULL;
}

/* Starts clients of the listener "front", which pause between a reply and their next request. */
static inline void start_clients(int count, int pause_ms) {
    while (count--)
        start_named("client", client, pause_ms);
}

static int peer_delay_ms;

static inline void *peer_connection(void *connection) {
    int fd = as_number(connection);
    while (GET(fd)) {
        SLEEP(peer_delay_ms);
        (void)PUT(fd);
    }
    close(fd);
    return NULL;
}

/* Plays a database or an upstream, which takes that long to answer. */
static inline __attribute__((noreturn)) void be_peer(int listener, int delay_ms) {
    peer_delay_ms = delay_ms;
    serve_by_threads(listener, peer_connection);
}

#endif
