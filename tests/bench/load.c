/* Loads several copies of a server on loopback in short turns, so that a drift in the machine's
 * speed falls on all of them alike: load PROTOCOL ROUNDS PORT[:COLLECTOR_PID[:aside]]...
 * Each round prints the port, the replies a second, and the 99th percentile of latency in seconds.
 */
#include "../hosts/answers/answer.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>

enum { CONNECTIONS = 50, PIPELINE = 8, KEYS = 100000, MAX_REPLIES = 1 << 18, MAX_SERVERS = 16 };

/* A server's turns of one round add up to a collector's tick, so that ticks count in its p99. */
enum { TURNS = 10 };
static const double WARM_UP_SECONDS = 0.005, ROUND_SECONDS = 0.25;

struct protocol {
    const char *name;
    size_t (*compose)(char *request);
    char mark; /* A reply is whole once it has this many of these. */
    int marks;
    bool reconnects; /* For each request. */
};

struct connection {
    int fd, marks_due;
    double asked_at;
};

struct server {
    int port, epoll_fd;
    pid_t collector;
    bool is_collector_stopped;
    bool is_collector_aside; /* It works only in the warm-ups, as if it had a core to itself. */
    struct connection connections[CONNECTIONS];
    size_t replies;
    double latencies[MAX_REPLIES];
};

static size_t compose_sets(char *request) {
    static const char set[] = "*3\r\n$3\r\nSET\r\n$9\r\nkey:00000\r\n$3\r\nxxx\r\n";
    enum { SIZE = sizeof set - 1, LAST_DIGIT = 25 };
    for (size_t i = 0; i < PIPELINE; i++) {
        char *digit = (char *)memcpy(request + i * SIZE, set, SIZE) + LAST_DIGIT;
        for (long key = random() % KEYS; key; key /= 10)
            *digit-- = (char)('0' + key % 10);
    }
    return (size_t)PIPELINE * SIZE;
}

static size_t compose_get(char *request) {
    return (size_t)(stpcpy(request, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n") - request);
}

static const struct protocol protocols[] = {
    {"redis", compose_sets, '+', PIPELINE},
    {"http", compose_get, '!', 1},
    {"storm", compose_get, '!', 1, true},
};

static void connect_one(const struct server *server, struct connection *connection) {
    struct sockaddr_in address = {
        AF_INET, htons((uint16_t)server->port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = connection->fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(fd, (struct sockaddr *)&address, sizeof address) == 0, "no connection");
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    epoll_ctl(server->epoll_fd, EPOLL_CTL_ADD, fd,
              &(struct epoll_event){EPOLLIN, {.ptr = connection}});
}

static void connect_to(struct server *server) {
    server->epoll_fd = epoll_create1(0);
    for (int i = 0; i < CONNECTIONS; i++)
        connect_one(server, &server->connections[i]);
}

/* By a reset, since connections in TIME_WAIT would soon take every port. */
static void reconnect(const struct server *server, struct connection *connection) {
    setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
               sizeof(struct linger));
    close(connection->fd);
    connect_one(server, connection);
}

static void ask(const struct protocol *protocol, struct connection *connection) {
    char request[1024];
    size_t size = protocol->compose(request);
    connection->marks_due = protocol->marks;
    connection->asked_at = now();
    CHECK(write(connection->fd, request, size) == (ssize_t)size, "a request was not sent");
}

static bool completes_reply(const struct protocol *protocol, struct connection *connection) {
    char reply[1024];
    ssize_t size = read(connection->fd, reply, sizeof reply);
    CHECK(size > 0, "the server hung up");
    for (ssize_t i = 0; i < size; i++)
        connection->marks_due -= reply[i] == protocol->mark;
    return connection->marks_due == 0;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A collector runs only while its server is under load, or the others would share its cost.
 * collector_clock.c takes the signal. */
static void let_collector_run(struct server *server, bool runs) {
    if (server->collector > 0 && runs == server->is_collector_stopped)
        kill(server->collector, SIGRTMIN);
    server->is_collector_stopped = !runs;
}

static void take_turn(const struct protocol *protocol, struct server *server) {
    double from = now() + WARM_UP_SECONDS, until = from + ROUND_SECONDS / TURNS;
    for (int i = 0; i < CONNECTIONS; i++)
        ask(protocol, &server->connections[i]);
    for (int pending = CONNECTIONS; pending;) {
        struct epoll_event events[CONNECTIONS];
        int ready = epoll_wait(server->epoll_fd, events, CONNECTIONS, 10000);
        CHECK(ready > 0, "the server does not answer");
        for (int i = 0; i < ready; i++) {
            struct connection *connection = events[i].data.ptr;
            if (!completes_reply(protocol, connection))
                continue;
            double time = now();
            let_collector_run(server, server->is_collector_aside
                                          ? time < from - WARM_UP_SECONDS / 5
                                          : time > from - WARM_UP_SECONDS / 2 && time < until);
            if (time >= from && time < until && server->replies < MAX_REPLIES)
                server->latencies[server->replies++] = time - connection->asked_at;
            if (time < until && protocol->reconnects)
                reconnect(server, connection);
            if (time < until)
                ask(protocol, connection);
            else
                pending--;
        }
    }
}

static void report(struct server *server) {
    qsort(server->latencies, server->replies, sizeof *server->latencies, by_value);
    printf("%d %f %.9f\n", server->port, (double)server->replies / ROUND_SECONDS,
           server->replies ? server->latencies[server->replies * 99 / 100] : ROUND_SECONDS);
    server->replies = 0;
}

int main(int argc, char **argv) {
    static struct server servers[MAX_SERVERS];
    int count = argc - 3;
    CHECK(count > 0 && count <= MAX_SERVERS, "usage: load redis|http|storm ROUNDS PORT[:PID]...");
    const struct protocol *protocol = protocols;
    while (strcmp(argv[1], protocol->name) != 0)
        CHECK(++protocol < protocols + sizeof protocols / sizeof *protocols, "no such protocol");
    for (int i = 0; i < count; i++) {
        char *rest;
        servers[i].port = (int)strtol(argv[3 + i], &rest, 10);
        servers[i].collector = *rest ? (pid_t)strtol(rest + 1, &rest, 10) : 0;
        servers[i].is_collector_aside = *rest;
        connect_to(&servers[i]);
        let_collector_run(&servers[i], false);
    }
    for (long round = 0, rounds = strtol(argv[2], NULL, 10); round < rounds; round++) {
        for (int turn = 0; turn < TURNS * count; turn++)
            take_turn(protocol, &servers[(round + turn) % count]);
        for (int i = 0; i < count; i++)
            report(&servers[i]);
    }
    for (int i = 0; i < count; i++)
        let_collector_run(&servers[i], true);
    return 0;
}
