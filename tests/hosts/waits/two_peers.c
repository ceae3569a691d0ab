/* usage: two_peers read|poll|epoll one-stack|two-stacks|brief SECONDS
 * Asks a slow peer and a fast one in turn, each time on a new connection that gets the same
 * descriptor. Prints their ports, and the seconds that it waited for each. */
#include "peers.h"

struct peer {
    int listener, delay_us;
    double waited;
};

static char way;
static int epoll;

static void *serve(void *argument) {
    const struct peer *peer = argument;
    for (char byte;;) {
        int fd = accept(peer->listener, NULL, NULL);
        CHECK(read(fd, &byte, 1) == 1, "read: %m");
        usleep(peer->delay_us);
        CHECK(write(fd, &byte, 1) == 1, "write: %m");
        close(fd);
    }
    return NULL;
}

KEEP_NAME static void ask(struct peer *peer) {
    char byte = '?';
    int fd = connected("127.0.0.1", port_of(peer->listener), SOCK_STREAM);
    CHECK(write(fd, &byte, 1) == 1, "write: %m");
    double began = now();
    if (way == 'e') {
        watch(epoll, fd, EPOLLIN);
        epoll_wait(epoll, &(struct epoll_event){0}, 1, -1);
    } else if (way == 'p') {
        poll(&(struct pollfd){fd, POLLIN}, 1, -1);
    }
    CHECK(read(fd, &byte, 1) == 1, "read: %m");
    peer->waited += now() - began;
    close(fd);
}

KEEP_NAME static void ask_slow(struct peer *peer) {
    ask(peer);
    spin(1);
}

KEEP_NAME static void ask_fast(struct peer *peer) {
    ask(peer);
    spin(2);
}

int main(int argc, char **argv) {
    CHECK(argc == 4, "too few arguments");
    raise_loopback();
    struct peer peers[] = {{listening("127.0.0.1", 8), 60000}, {listening("127.0.0.1", 8), 20000}};
    /* Two stacks are for telling the peers apart, so each is to be sampled at every turn. */
    if (has_argument(argv, "two-stacks"))
        peers[1].delay_us = 50000;
    if (has_argument(argv, "brief"))
        peers[0].delay_us = peers[1].delay_us = 3000;
    pid_t server = fork();
    if (server == 0) {
        start(serve, &peers[0]);
        serve(&peers[1]);
    }
    way = argv[1][0];
    epoll = epoll_create1(0);
    volatile unsigned turn = 0;
    for (double end = now() + strtod(argv[3], NULL); now() < end; turn++)
        (has_argument(argv, "one-stack") ? ask : turn % 2 ? ask_fast : ask_slow)(&peers[turn % 2]);
    kill(server, SIGKILL);
    printf("slow_port %d\nfast_port %d\nslow %f\nfast %f\n", port_of(peers[0].listener),
           port_of(peers[1].listener), peers[0].waited, peers[1].waited);
    return 0;
}
