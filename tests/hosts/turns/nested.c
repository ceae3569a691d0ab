/* nested HOME REPLY: a thread waits for each of 20 requests in the way HOME, and
 * inside each 2 ms for a reply in the way REPLY. It prints the milliseconds of the whole run, less
 * those for which it knows that the server was idle. */
#include "../answers/answer.h"

#include <poll.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { REQUESTS = 20, REPLY_MS = 2 };

static const char *home, *reply;
static int silent[2], requests[2], listener, empty_epoll;
static _Atomic pid_t server;
static sem_t posted, answered;

static bool is(const char *way, const char *name) {
    return strcmp(way, name) == 0;
}

static void take(int fd) {
    CHECK(read(fd, &(char){0}, 1) == 1, "read: %m");
}

static inline __attribute__((always_inline)) void select_on(int fd, struct timeval *timeout) {
    fd_set reads;
    FD_ZERO(&reads);
    FD_SET(fd, &reads);
    select(fd + 1, &reads, NULL, NULL, timeout);
}

/* Its buffer puts the wait as far down the stack as a client library would. */
KEEP_NAME static void handle(int connection) {
    volatile char buffer[1024] = "";
    if (connection >= 0)
        select_on(connection, &(struct timeval){0});
    if (is(reply, "epoll"))
        epoll_wait(empty_epoll, &(struct epoll_event){0}, 1, REPLY_MS);
    else if (is(reply, "select"))
        select_on(silent[0], &(struct timeval){0, REPLY_MS * 1000});
    else
        sleep_for(REPLY_MS / 1000.0);
    buffer[0] = buffer[1];
}

static int first_connection(void) {
    int connection = accept(listener, NULL, NULL);
    take(connection);
    if (!is(home, "copy"))
        return connection;
    int copy = dup(connection);
    close(connection);
    return copy;
}

static void *serve(void *has_connection) {
    server = gettid();
    int connection = has_connection ? first_connection() : -1;
    int fd = has_connection ? connection : requests[0];
    for (;;) {
        if (is(home, "semaphore")) {
            sem_wait(&posted);
        } else if (is(home, "accept")) {
            close(accept(listener, NULL, NULL));
        } else {
            if (strstr(home, "select"))
                select_on(fd, NULL);
            else if (strstr(home, "poll"))
                poll((struct pollfd[]){{fd, POLLIN}, {silent[0], POLLIN}},
                     strstr(home, "two") ? 2 : 1, -1);
            take(fd);
        }
        handle(connection);
        sem_post(&answered);
    }
    return NULL;
}

static int connect_to(const struct sockaddr_un *address) {
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(fd, (const struct sockaddr *)address, sizeof *address) == 0, "connect: %m");
    return fd;
}

static void await_idle_server(void) {
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", server);
    for (; state != 'S'; sleep_for(0.0001)) {
        FILE *stat = fopen(path, "r");
        CHECK(stat && fscanf(stat, "%*d %*s %c", &state) == 1, "%s: %m", path);
        fclose(stat);
    }
}

int main(int argc, char **argv) {
    home = argv[1], reply = argv[2];
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "nested-%d.sock", getpid());
    listener = socket(AF_UNIX, SOCK_STREAM, 0);
    empty_epoll = epoll_create1(0);
    CHECK(pipe(silent) == 0 && pipe(requests) == 0 &&
              bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
              listen(listener, 8) == 0,
          "setting up: %m");
    bool has_connection = strstr(home, "read") || is(home, "copy");
    double began = now(), idle = 0;
    start(serve, has_connection ? &listener : NULL);
    int fd = has_connection ? connect_to(&address) : requests[1];
    CHECK(!has_connection || write(fd, "h", 1) == 1, "write: %m");
    for (int i = 0; i < REQUESTS; i++) {
        if (is(home, "semaphore"))
            sem_post(&posted);
        else if (is(home, "accept"))
            close(connect_to(&address));
        else
            CHECK(write(fd, "x", 1) == 1, "write: %m");
        /* To wait on the semaphore would give this thread turns too. */
        while (sem_trywait(&answered) != 0)
            sleep_for(0.0005);
        await_idle_server();
        double since = now();
        sleep_for(0.002);
        idle += now() - since;
    }
    printf("%f\n", 1000 * (now() - began - idle));
    return 0;
}
