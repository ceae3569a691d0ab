/* servers SHAPE: a thread named "server" answers 200 requests, of which 6 take 60 ms by computing,
 * sleeping, or waiting for a reply. It prints how long each of those took, and in what.
 * With "hang" as well, the last request never ends. */
#include "../answers/answer.h"
#include "../processor.h"

#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { REQUESTS = 200, SLOW_EVERY = 30, REQUESTS_PER_CONNECTION = 25 };

static int requests[2], unused[2], upstream[2], listener, served, hangs;
static struct sockaddr_in address = {.sin_family = AF_INET};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
static int jobs;
static sem_t posted, answered;

static char take(int fd) {
    char byte = 0;
    CHECK(read(fd, &byte, 1) >= 0, "read: %m");
    return byte;
}

static void give(int fd, char byte) {
    CHECK(write(fd, &byte, 1) == 1, "write: %m");
}

static void *be_upstream(void *unused_argument) {
    for (char request; (request = take(upstream[1])); give(upstream[1], 'r'))
        if (request == 's')
            sleep_for(0.06);
    return unused_argument;
}

KEEP_NAME static void computes(void) {
    (void)COMPUTE(0.06);
}

KEEP_NAME static void sleeps(void) {
    sleep_for(0.06);
    spin(1);
}

KEEP_NAME static void asks(char request) {
    give(upstream[0], request);
#ifndef ASKS_BY_READ
    CHECK(poll(&(struct pollfd){upstream[0], POLLIN}, 1, -1) == 1, "poll: %m");
#endif
    take(upstream[0]);
}

KEEP_NAME static void hangs_for_good(void) {
    stand_by();
    _exit(0);
}

KEEP_NAME static void handle(void) {
    static const char *const causes[] = {"computes", "sleeps", "asks"};
    int number = ++served, cause = number / SLOW_EVERY % 3;
    double began = now();
    if (hangs && number == REQUESTS)
        hangs_for_good();
    if (number % SLOW_EVERY) {
        (void)COMPUTE(0.0002);
        asks('f');
    } else {
        cause == 0 ? computes() : cause == 1 ? sleeps() : asks('s');
        printf("%s %f\n", causes[cause], now() - began);
    }
    sem_post(&answered);
}

static void serve_pipe(void) {
    take(requests[0]);
    handle();
}

static int epoll_of_requests(void) {
    int epoll = epoll_create1(0);
    epoll_ctl(epoll, EPOLL_CTL_ADD, requests[0], &(struct epoll_event){EPOLLIN});
    return epoll;
}

static void by_epoll(void) {
    for (int epoll = epoll_of_requests(); epoll_wait(epoll, &(struct epoll_event){0}, 1, -1) == 1;)
        serve_pipe();
}

static void by_epoll_pwait(void) {
    for (int epoll = epoll_of_requests();
         epoll_pwait(epoll, &(struct epoll_event){0}, 1, -1, NULL) == 1;)
        serve_pipe();
}

static void by_epoll_pwait2(void) {
#if __GLIBC_PREREQ(2, 35)
    for (int epoll = epoll_of_requests();
         epoll_pwait2(epoll, &(struct epoll_event){0}, 1, NULL, NULL) == 1;)
        serve_pipe();
#endif
    fputs("not exercised: there is no epoll_pwait2\n", stderr);
    by_epoll_pwait();
}

static void by_syscall(void) {
    for (int epoll = epoll_of_requests();
         syscall(SYS_epoll_pwait, epoll, &(struct epoll_event){0}, 1, -1, NULL, 8) == 1;)
        serve_pipe();
}

static void by_raw_call(void) {
    for (long epoll = epoll_of_requests();; serve_pipe()) {
        struct epoll_event event;
        cpu_syscall(SYS_epoll_pwait, epoll, (long)&event, 1, -1, 0, 0);
    }
}

static void by_poll(void) {
    struct pollfd fds[] = {{requests[0], POLLIN}, {unused[0], POLLIN}};
    for (volatile nfds_t count = 2; poll(fds, count, -1) == 1;)
        serve_pipe();
}

static void by_ppoll_on_one(void) {
    while (ppoll(&(struct pollfd){requests[0], POLLIN}, 1, NULL, NULL) == 1)
        serve_pipe();
}

static void by_select(void) {
    for (fd_set reads;; serve_pipe()) {
        FD_ZERO(&reads);
        FD_SET(requests[0], &reads);
        CHECK(select(requests[0] + 1, &reads, NULL, NULL, NULL) == 1, "select: %m");
    }
}

static void by_uring(void) {
    struct io_uring_params p = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &p);
    if (ring < 0) {
        fputs("not exercised: the kernel refuses io_uring\n", stderr);
        by_syscall();
    }
    char *queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry =
        mmap(NULL, sizeof *entry, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    for (;; serve_pipe()) {
        *entry =
            (struct io_uring_sqe){IORING_OP_POLL_ADD, .fd = requests[0], .poll_events = POLLIN};
        ++*(_Atomic unsigned *)(queues + p.sq_off.tail);
        CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1, "%m");
        /* A signal ends the wait early, and the call still reports what it submitted. */
        while (*(_Atomic unsigned *)(queues + p.cq_off.head) ==
               *(_Atomic unsigned *)(queues + p.cq_off.tail))
            syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0);
        ++*(_Atomic unsigned *)(queues + p.cq_off.head);
    }
}

static void by_condition(void) {
    for (;; handle()) {
        pthread_mutex_lock(&lock);
        while (!jobs)
            pthread_cond_wait(&has_job, &lock);
        jobs--;
        pthread_mutex_unlock(&lock);
    }
}

static void by_semaphore(void) {
    while (sem_wait(&posted) == 0)
        handle();
}

static void *serve_connection(void *connection) {
    pthread_setname_np(pthread_self(), "server");
    for (char byte; recv((int)(long)connection, &byte, 1, 0) == 1;)
        handle();
    close((int)(long)connection);
    return NULL;
}

static void by_thread_each(void) {
    pthread_setname_np(pthread_self(), "listener");
    for (;;)
        pthread_detach(start(serve_connection, (void *)(long)accept(listener, NULL, NULL)));
}

static void by_accept(void) {
    for (;;) {
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        while (take(connection))
            handle();
        close(connection);
    }
}

static void send_byte(int number) {
    give(requests[1], 'x');
}

static void send_jobs(int count) {
    pthread_mutex_lock(&lock);
    jobs += count;
    pthread_cond_signal(&has_job);
    pthread_mutex_unlock(&lock);
}

static void send_job(int number) {
    send_jobs(1);
}

static void send_all_jobs(int number) {
    if (number == 0)
        send_jobs(REQUESTS);
}

static void send_post(int number) {
    sem_post(&posted);
}

static void send_on_connection(int number) {
    static int connection = -1;
    if (number % REQUESTS_PER_CONNECTION == 0) {
        close(connection);
        connection = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(connect(connection, (struct sockaddr *)&address, sizeof address) == 0, "connect: %m");
    }
    give(connection, 'x');
}

static const struct shape {
    const char *name;
    void (*serve)(void), (*send)(int number);
} shapes[] = {
    {"epoll", by_epoll, send_byte},
    {"epoll_pwait", by_epoll_pwait, send_byte},
    {"epoll_pwait2", by_epoll_pwait2, send_byte},
    {"syscall", by_syscall, send_byte},
    {"raw", by_raw_call, send_byte},
    {"poll", by_poll, send_byte},
    {"ppoll_on_one", by_ppoll_on_one, send_byte},
    {"select", by_select, send_byte},
    {"uring", by_uring, send_byte},
    {"condition", by_condition, send_job},
    {"backlog", by_condition, send_all_jobs},
    {"semaphore", by_semaphore, send_post},
    {"thread_each", by_thread_each, send_on_connection},
    {"accept", by_accept, send_on_connection},
};

static void *serve(void *shape) {
    pthread_setname_np(pthread_self(), "server");
    ((const struct shape *)shape)->serve();
    return NULL;
}

int main(int argc, char **argv) {
    const struct shape *shape = shapes;
    while (strcmp(shape->name, argv[1]) != 0)
        shape++;
    hangs = has_argument(argv, "hang");
    socklen_t size = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(pipe(requests) == 0 && pipe(unused) == 0 &&
              socketpair(AF_UNIX, SOCK_STREAM, 0, upstream) == 0 &&
              bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 8) == 0 &&
              getsockname(listener, (struct sockaddr *)&address, &size) == 0,
          "setting up: %m");
    start(be_upstream, NULL);
    start(serve, (void *)shape);
    sleep_for(0.2);
    for (int number = 0; number < REQUESTS; number++) {
        shape->send(number);
        sem_wait(&answered);
        /* These pauses are longer than a slow request, and are no part of any. */
        sleep_for(number % 90 == 80 ? 0.15 : 0.001);
    }
    sleep_for(0.1);
    return 0;
}
