/* An event loop that drops a client which has hung up, and does not close it. Clients stay for
 * four seconds, so the twin climbs at first too. */
#include "growth.h"

#include <sys/epoll.h>

enum { CLIENTS = 60 };

static void run_clients(const struct sockaddr_in *address) {
    int connections[CLIENTS];
    for (int i = 0;; i++, sleep_ms(4000.0 / CLIENTS)) {
        if (i >= CLIENTS)
            close(connections[i % CLIENTS]);
        connections[i % CLIENTS] = connect_to(address);
    }
}

static void watch(int loop, int fd) {
    struct epoll_event event = {EPOLLIN, {.fd = fd}};
    CHECK(epoll_ctl(loop, EPOLL_CTL_ADD, fd, &event) == 0, "epoll_ctl: %m");
}

KEEP_NAME static void admit_client(int loop, int listener) {
    watch(loop, accept4(listener, NULL, NULL, SOCK_NONBLOCK));
}

int main(int argc, char **argv) {
    struct sockaddr_in address;
    int listener = listen_on_loopback(&address);
    if (fork() == 0)
        run_clients(&address);
    int loop = epoll_create1(0);
    watch(loop, listener);
    say_ready();
    for (struct epoll_event event; epoll_wait(loop, &event, 1, -1) == 1;) {
        if (event.data.fd == listener)
            admit_client(loop, listener);
        else if (has_argument(argv, "healthy"))
            close(event.data.fd);
        else
            epoll_ctl(loop, EPOLL_CTL_DEL, event.data.fd, NULL);
    }
}
