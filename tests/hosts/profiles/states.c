/* usage: states [busy | disk | leak]
 * A thread in each kind of wait; or three that share one CPU; or one that syncs a file; or
 * 300 that two functions leaked. */
#include "steps.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static int empty[2], full[2], word;
static char bytes[2 << 20]; /* With the largest pages, a pipe holds 1 MiB. */

static int listener(void) {
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un unnamed = {.sun_family = AF_UNIX};
    CHECK(fd >= 0 && bind(fd, (void *)&unnamed, sizeof(sa_family_t)) == 0 && listen(fd, 1) == 0,
          "cannot listen: %m");
    return fd;
}

static int locked_file(void) {
    CHECK(flock(open("lock", O_CREAT | O_RDWR, 0600), LOCK_EX) == 0, "flock: %m");
    return open("lock", O_RDWR);
}

static pid_t idle_child(void) {
    pid_t child = fork();
    if (child == 0)
        _exit((int)read(STDIN_FILENO, bytes, 1));
    return child;
}

static void *in_sleep(void *unused);

// clang-format off
#define WAITS(X) \
    X(in_sleep, sleep(3600)) \
    X(in_poll, poll(&(struct pollfd){empty[0], POLLIN}, 1, -1)) \
    X(in_epoll, epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1)) \
    X(in_read, read(empty[0], bytes, 1)) \
    X(in_write, write(full[1], bytes, sizeof bytes)) \
    X(in_accept, accept(listener(), NULL, NULL)) \
    X(in_lock, pthread_mutex_lock(&held)) \
    X(in_cond_wait, pthread_mutex_lock(&guard) ?: pthread_cond_wait(&never, &guard)) \
    X(in_semaphore, sem_wait(&semaphore)) \
    X(in_barrier, pthread_barrier_wait(&barrier)) \
    X(in_join, pthread_join(start(in_sleep, NULL), NULL)) \
    X(in_futex, syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL)) \
    X(in_child_wait, waitpid(idle_child(), NULL, 0)) \
    X(in_signal_wait, pause()) \
    X(in_file_lock, flock(locked_file(), LOCK_EX))
// clang-format on

#define DEFINE(name, wait)                         \
    KEEP_NAME static void *name(void *unused) {    \
        pthread_setname_np(pthread_self(), #name); \
        return used((void *)(long)(wait));         \
    }
WAITS(DEFINE)

KEEP_NAME static void *computes(void *unused) {
    pthread_setname_np(pthread_self(), "computes");
    for (;;)
        spin(1000);
}

KEEP_NAME static void *syncs(void *unused) {
    pthread_setname_np(pthread_self(), "syncs");
    for (int fd = open("synced", O_CREAT | O_RDWR, 0600);;)
        CHECK(pwrite(fd, bytes, 4096, 0) > 0 && fsync(fd) == 0, "cannot write: %m");
}

KEEP_NAME static void leak(int count, void *(*body)(void *)) {
    while (count--)
        start_with_stack(body, NULL, 128 * 1024); /* The least on arm64. */
}

KEEP_NAME static void *ends(void *unused) {
    return NULL;
}

KEEP_NAME static void open_sessions(void) {
    leak(200, in_semaphore);
    used(NULL);
}

KEEP_NAME static void start_timers(void) {
    leak(100, in_sleep);
    used(NULL);
}

KEEP_NAME static void run_jobs(void) {
    for (int i = 0; i < 50; i++)
        pthread_join(start(ends, NULL), NULL);
}

static void share_one_cpu(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0, "sched_setaffinity: %m");
    leak(3, computes);
}

int main(int argc, char **argv) {
    CHECK(pipe(empty) == 0 && pipe(full) == 0, "pipe: %m");
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    pthread_mutex_lock(&held);
    if (has_argument(argv, "busy")) {
        share_one_cpu();
    } else if (has_argument(argv, "disk")) {
        start(syncs, NULL);
    } else if (has_argument(argv, "leak")) {
        open_sessions();
        start_timers();
        run_jobs();
    } else {
#define START(name, wait) start(name, NULL);
        WAITS(START)
    }
    stand_by();
}
