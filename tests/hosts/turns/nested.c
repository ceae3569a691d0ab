/* nested HOME REPLY: a thread waits for each of 20 requests in the way HOME, and
 * inside each 2 ms for a reply in the way REPLY. It prints the milliseconds of the whole run, less
 * those for which it knows that the server was idle. With the HOME "followers" or "futex", two
 * threads take turns at one epoll, and the other one waits in a semaphore or a futex. */
#include "../answers/answer.h"

#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum { REQUESTS = 20, REPLY_MS = 2 };

static const char *home, *reply;
static int silent[2], requests[2], listener, empty_epoll, own_epoll;
static _Atomic pid_t server, follower;
static _Atomic int has_leader;
static sem_t posted, answered, leadership;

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

static int epoll_of_requests(void) {
    int epoll = epoll_create1(0);
    epoll_ctl(epoll, EPOLL_CTL_ADD, requests[0], &(struct epoll_event){EPOLLIN});
    return epoll;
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
    else if (is(reply, "reentry"))
        for (int half = 0; half < 2; half++) {
            sleep_for(REPLY_MS / 2000.0);
            epoll_wait(own_epoll, &(struct epoll_event){0}, 1, 0);
        }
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
    for (int served = 0;; served++) {
        if (is(home, "new epoll") && served == REQUESTS / 2) {
            int old = own_epoll;
            own_epoll = epoll_of_requests();
            close(old);
        }
        if (is(home, "semaphore")) {
            sem_wait(&posted);
        } else if (strstr(home, "epoll")) {
            epoll_wait(own_epoll, &(struct epoll_event){0}, 1, -1);
            take(fd);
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
        if (is(home, "last epoll") && served + 1 == REQUESTS) {
            close(own_epoll);
            pause();
        }
    }
    return NULL;
}

KEEP_NAME static void lead(void) {
    struct epoll_event events[128];
    if (epoll_wait(own_epoll, events, 128, -1) == 1)
        take(requests[0]);
}

static void *lead_and_follow(void *tid) {
    *(_Atomic pid_t *)tid = gettid();
    for (bool by_futex = is(home, "futex");;) {
        if (!by_futex)
            sem_wait(&leadership);
        while (by_futex && atomic_exchange(&has_leader, 1))
            syscall(SYS_futex, &has_leader, FUTEX_WAIT_PRIVATE, 1, NULL);
        lead();
        has_leader = 0;
        by_futex ? syscall(SYS_futex, &has_leader, FUTEX_WAKE_PRIVATE, 1) : sem_post(&leadership);
        handle(-1);
        sem_post(&answered);
    }
    return NULL;
}

static void start_followers(void) {
    sem_post(&leadership);
    start(lead_and_follow, &server);
    start(lead_and_follow, &follower);
    while (!server || !follower)
        sleep_for(0.0001);
}

static int connect_to(const struct sockaddr_un *address) {
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(fd, (const struct sockaddr *)address, sizeof *address) == 0, "connect: %m");
    return fd;
}

static void await_idle(pid_t thread) {
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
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
    own_epoll = epoll_of_requests();
    if (is(home, "followers") || is(home, "futex"))
        start_followers();
    else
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
        await_idle(server);
        await_idle(follower ?: server);
        double since = now();
        sleep_for(0.002);
        idle += now() - since;
    }
    printf("%f\n", 1000 * (now() - began - idle));
    return 0;
}
