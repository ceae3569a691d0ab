/* Sockets on the loopback, and children to hold the other ends of things. */
#pragma once

#include "../host.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
        struct sockaddr_un local;
    };
    socklen_t size;
};

/* A new network namespace has it down. Elsewhere it is up already, and is left alone. */
static inline void raise_loopback(void) {
    struct ifreq request = {.ifr_name = "lo"};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    CHECK(ioctl(fd, SIOCGIFFLAGS, &request) == 0, "no loopback: %m");
    if (!(request.ifr_flags & IFF_UP)) {
        request.ifr_flags |= IFF_UP;
        CHECK(ioctl(fd, SIOCSIFFLAGS, &request) == 0, "cannot raise the loopback: %m");
    }
    close(fd);
}

/* An IP address, or else a Unix socket's name, in which a leading "@" stands for a NUL. */
static inline struct address address_of(const char *text, int port) {
    struct address address = {.size = sizeof address.four};
    if (inet_pton(AF_INET, text, &address.four.sin_addr) == 1) {
        address.any.sa_family = AF_INET;
    } else if (inet_pton(AF_INET6, text, &address.six.sin6_addr) == 1) {
        address.any.sa_family = AF_INET6;
        address.size = sizeof address.six;
    } else {
        address.any.sa_family = AF_UNIX;
        address.size = sizeof(sa_family_t) + strlen(text);
        memcpy(address.local.sun_path, text, strlen(text));
        address.local.sun_path[0] = text[0] == '@' ? '\0' : text[0];
        return address;
    }
    address.four.sin_port = htons(port);
    return address;
}

static inline int port_of(int fd) {
    struct address address = {.size = sizeof address.local};
    CHECK(getsockname(fd, &address.any, &address.size) == 0, "getsockname: %m");
    return ntohs(address.four.sin_port);
}

static inline int bound(const char *text, int type) {
    struct address address = address_of(text, 0);
    int fd = socket(address.any.sa_family, type, 0);
    CHECK(bind(fd, &address.any, address.size) == 0, "bind %s: %m", text);
    return fd;
}

static inline int listening(const char *text, int backlog) {
    int fd = bound(text, SOCK_STREAM);
    CHECK(listen(fd, backlog) == 0, "listen: %m");
    return fd;
}

static inline int connected(const char *text, int port, int type) {
    struct address address = address_of(text, port);
    int fd = socket(address.any.sa_family, type, 0);
    CHECK(connect(fd, &address.any, address.size) == 0 || errno == EINPROGRESS, "connect %s: %m",
          text);
    return fd;
}

static inline void watch(int epoll, int fd, unsigned events) {
    CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){events}) == 0, "epoll: %m");
}

/* Forks a child of that name which keeps only `kept` (if not -1), runs `prepare`, and waits to be
 * killed. An orphan's parent ends at once. Returns when it is ready. */
static inline pid_t start_holder(const char *name, int kept, void (*prepare)(void), int is_orphan) {
    int ready[2];
    char byte;
    CHECK(pipe(ready) == 0, "pipe: %m");
    pid_t child = fork();
    if (child == 0) {
        for (int fd = 3; fd < 1024; fd++)
            if (fd != kept && fd != ready[1])
                close(fd);
        if (prepare)
            prepare();
        if (is_orphan && fork())
            _exit(0);
        prctl(PR_SET_NAME, name);
        close(ready[1]);
        for (;;)
            pause();
    }
    close(ready[1]);
    CHECK(read(ready[0], &byte, 1) == 0, "read: %m");
    close(ready[0]);
    if (is_orphan)
        reap(child, 0, name);
    return child;
}
