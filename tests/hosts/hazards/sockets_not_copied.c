/* Waits on sockets that a copy in the collector would harm: after their close, an address would
 * stay taken, or an epoll set would go on reporting them. That is a race, so forbids_copies.c kills
 * the collector at the first copy, and there is then no recording. */
#include "../host.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/un.h>

static int new_socket(int family, int type) {
    return fcntl(socket(family, type, 0), F_DUPFD, 100);
}

static int bound(int type, struct sockaddr *address, socklen_t *size) {
    int fd = new_socket(address->sa_family, type);
    CHECK(bind(fd, address, *size) == 0, "bind: %m");
    *size = sizeof(struct sockaddr_storage);
    getsockname(fd, address, size);
    listen(fd, 1);
    return fd;
}

static void *wait_on(void *fd) {
    CHECK(poll(&(struct pollfd){*(int *)fd, POLLIN, 0}, 1, 1000) == 0, "the wait ended early");
    return NULL;
}

int main(void) {
    union {
        struct sockaddr any;
        struct sockaddr_in inet;
        struct sockaddr_storage room;
    } tcp = {.inet = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}}}, udp = tcp,
      local = {.any.sa_family = AF_UNIX};
    socklen_t tcp_size = sizeof tcp.inet, udp_size = tcp_size, local_size = sizeof(sa_family_t);
    enum { TCP, UDP, LOCAL, TCP_CLIENT, IN_EPOLL, COUNT };
    int fds[COUNT] = {
        [TCP] = bound(SOCK_STREAM, &tcp.any, &tcp_size),
        [UDP] = bound(SOCK_DGRAM, &udp.any, &udp_size),
        [LOCAL] = bound(SOCK_STREAM, &local.any, &local_size),
        [TCP_CLIENT] = new_socket(AF_INET, SOCK_STREAM),
        [IN_EPOLL] = new_socket(AF_UNIX, SOCK_STREAM),
    };
    CHECK(connect(fds[TCP_CLIENT], &tcp.any, tcp_size) == 0 && accept(fds[TCP], NULL, NULL) >= 0 &&
              connect(fds[IN_EPOLL], &local.any, local_size) == 0 &&
              accept(fds[LOCAL], NULL, NULL) >= 0,
          "no connection: %m");
    epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, fds[IN_EPOLL], &(struct epoll_event){0});

    pthread_t threads[COUNT];
    for (int i = 0; i < COUNT; i++)
        threads[i] = start(wait_on, &fds[i]);
    work(0.5);
    for (int i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    return 0;
}
