/* Parks a thread in each kind of wait, named after it. Prints "NAME PORT" for each port, and then
 * "ready". At the end of its input it checks that its descriptors are as it left them. */
#include "peers.h"

#include <stdint.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { MANY = 100, BY_PIDFD = 3 };

struct wait {
    const char *name;
    void (*call)(int a, int b);
    int a, b;
};

static char bytes[1 << 16];
static pthread_t indexer;
static pthread_mutex_t rates_lock = PTHREAD_MUTEX_INITIALIZER;

static void *run(void *argument) {
    const struct wait *wait = argument;
    prctl(PR_SET_NAME, wait->name);
    for (;;)
        wait->call(wait->a, wait->b);
    return NULL;
}

static pthread_t park(const char *name, void (*call)(int, int), int a, int b) {
    struct wait *wait = malloc(sizeof *wait);
    *wait = (struct wait){name, call, a, b};
    return start(run, wait);
}

static void in_read(int fd, int unused) {
    char byte;
    CHECK(read(fd, &byte, 1) == 1, "a read ended: %m");
}

static void in_write(int fd, int unused) {
    CHECK(write(fd, bytes, sizeof bytes) > 0, "a write failed: %m");
}

static void in_accept(int fd, int unused) {
    accept(fd, NULL, NULL);
}

static void in_connect(int port, int unused) {
    connected("127.0.0.1", port, SOCK_STREAM);
}

static void in_poll(int a, int b) {
    poll((struct pollfd[]){{a, POLLIN}, {-1, POLLIN}, {b, POLLIN}}, 3, -1);
}

static void in_poll_for_room(int fd, int unused) {
    poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
}

static void in_select(int a, int b) {
    fd_set set;
    FD_ZERO(&set);
    FD_SET(a, &set);
    FD_SET(b, &set);
    select((a > b ? a : b) + 1, &set, NULL, NULL, NULL);
}

static void in_epoll(int fd, int unused) {
    epoll_wait(fd, &(struct epoll_event){0}, 1, -1);
}

static void in_sendfile(int out, int in) {
    CHECK(sendfile(out, in, &(off_t){0}, sizeof bytes) > 0, "sendfile: %m");
}

static void in_splice(int in, int out) {
    CHECK(splice(in, NULL, out, NULL, sizeof bytes, 0) > 0, "splice: %m");
}

static void in_open(int flags, int unused) {
    open(flags == O_RDONLY ? "unwritten.fifo" : "./unread.fifo", flags);
}

static void in_flock(int fd, int unused) {
    CHECK(flock(fd, LOCK_EX) != 0, "the flock was given");
}

static void in_fcntl(int fd, int command) {
    CHECK(fcntl(fd, command, &(struct flock){.l_type = F_WRLCK}) != 0, "the lock was given");
}

static void in_waitpid(int pid, int unused) {
    waitpid(pid, NULL, 0);
}

static void in_waitid(int pidfd, int unused) {
    waitid((idtype_t)BY_PIDFD, pidfd, &(siginfo_t){0}, WEXITED);
}

static void in_join(int a, int b) {
    pthread_join(indexer, NULL);
}

static void in_sleep(int a, int b) {
    sleep(1000);
}

static void in_mutex(int a, int b) {
    pthread_mutex_lock(&rates_lock);
}

static void in_condition(int a, int b) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(&condition, &mutex);
    pthread_mutex_unlock(&mutex);
}

KEEP_NAME static void acquire_row_lock(int fd, int unused) {
    CHECK(poll(&(struct pollfd){fd, POLLIN}, 1, -1) < 0, "poll ended");
}

static int create(const char *path) {
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0, "open %s: %m", path);
    return fd;
}

static int told(const char *name, int fd) {
    printf("%s %d\n", name, port_of(fd));
    return fd;
}

/* A connection that has sent a request, and whose peer says nothing. */
static int asking(const char *address, int listener) {
    int fd = connected(address, port_of(listener), SOCK_STREAM);
    CHECK(write(fd, "?", 1) == 1, "write: %m");
    return fd;
}

static int accepted(int listener) {
    connected("127.0.0.1", port_of(listener), SOCK_STREAM);
    return accept(listener, NULL, NULL);
}

/* A connection whose request has had its answer. */
static int answered(int listener) {
    char byte;
    int fd = asking("127.0.0.1", listener), peer = accept(listener, NULL, NULL);
    CHECK(read(peer, &byte, 1) == 1 && write(peer, "!", 1) == 1 && read(fd, &byte, 1) == 1, "%m");
    return fd;
}

static int epoll_of(int a, int b, int c) {
    int epoll = epoll_create1(0);
    watch(epoll, a, EPOLLIN);
    watch(epoll, b, EPOLLIN);
    watch(epoll, c, EPOLLIN);
    watch(epoll, eventfd(0, 0), EPOLLIN);
    return epoll;
}

static void park_on_the_network(void) {
    int db = told("db", listening("127.0.0.1", 64));
    int cache = told("cache", listening("127.0.0.2", 64)), six = told("six", listening("::1", 64));
    int shop = told("shop", listening("127.0.0.1", 64)), dual = told("dual", listening("::", 64));
    int door = told("door", listening("127.0.0.1", 64)), pool = listening("127.0.0.1", 64);
    int full = told("full", listening("127.0.0.1", 0));
    int names = told("names", bound("127.0.0.1", SOCK_DGRAM));
    int file = create("payload"), relay[2], many = epoll_create1(0);
    CHECK(ftruncate(file, sizeof bytes) == 0 && pipe(relay) == 0, "%m");
    connected("127.0.0.1", port_of(full), SOCK_STREAM);
    for (int i = 0; i < MANY; i++)
        watch(many, eventfd(0, 0), EPOLLIN);

    park("tcp", in_read, asking("127.0.0.1", db), 0);
    park("tcp6", in_read, asking("::1", six), 0);
    park("mapped", in_read, asking("::ffff:127.0.0.1", db), 0);
    park("accept", in_accept, door, 0);
    park("client", in_read, accepted(shop), 0);
    park("dual-client", in_read, accepted(dual), 0);
    park("slow-client", in_write, accepted(shop), 0);
    park("sendfile", in_sendfile, accepted(shop), file);
    park("splice", in_splice, asking("127.0.0.1", db), relay[1]);
    park("connect", in_connect, port_of(full), 0);
    park("connecting", in_poll_for_room,
         connected("127.0.0.1", port_of(full), SOCK_STREAM | SOCK_NONBLOCK), 0);
    park("udp", in_read, connected("127.0.0.1", port_of(names), SOCK_DGRAM), 0);
    park("udp-server", in_read, names, 0);
    park("poll", in_poll, asking("127.0.0.2", cache), asking("127.0.0.1", db));
    park("select", in_select, asking("127.0.0.1", db), eventfd(0, 0));
    park("stalled-loop", in_epoll, epoll_of(shop, accepted(shop), asking("127.0.0.1", db)), 0);
    park("idle-loop", in_epoll, epoll_of(shop, accepted(shop), accepted(shop)), 0);
    park("pooled-loop", in_epoll, epoll_of(shop, accepted(shop), answered(told("pool", pool))), 0);
    park("many", in_epoll, many, 0);
}

static void serve_store(void) {
    listening("store.sock", 8);
}

static void visit_shop(void) {
    connected("shop.sock", 0, SOCK_STREAM);
}

static void open_fifo(void) {
    open("jobs.fifo", O_RDWR);
}

/* Returns one end of a new pipe, and gives the other to a child. */
static int pipe_with(const char *name, int own_end, int is_orphan) {
    int ends[2];
    CHECK(pipe(ends) == 0, "pipe: %m");
    start_holder(name, ends[!own_end], NULL, is_orphan);
    close(ends[!own_end]);
    return ends[own_end];
}

static void park_on_local_peers(void) {
    int pair[2], own[2], shop = listening("shop.sock", 8);
    start_holder("store", -1, serve_store, 0);
    start_holder("visitor", -1, visit_shop, 0);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && pipe(own) == 0, "%m");
    start_holder("helper", pair[1], NULL, 0);
    close(pair[1]);
    CHECK(!mkfifo("jobs.fifo", 0600) && !mkfifo("unread.fifo", 0600) &&
              !mkfifo("unwritten.fifo", 0600),
          "mkfifo: %m");
    start_holder("feeder", -1, open_fifo, 1);

    park("unix", in_read, connected("store.sock", 0, SOCK_STREAM), 0);
    park("unix-client", in_read, accept(shop, NULL, NULL), 0);
    park("unix-accept", in_accept, shop, 0);
    park("pair", in_read, pair[0], 0);
    park("pipe-read", in_read, pipe_with("producer", 0, 0), 0);
    park("pipe-write", in_write, pipe_with("log-shipper", 1, 1), 0);
    park("pipe-input", in_read, pipe_with("upstream", 0, 1), 0);
    park("splice-out", in_splice, open("/dev/urandom", O_RDONLY), pipe_with("drain", 1, 0));
    park("own-pipe", in_read, own[0], 0);
    park("fifo", in_read, open("jobs.fifo", O_RDONLY), 0);
    park("fifo-open", in_open, O_RDONLY, 0);
    park("fifo-open-out", in_open, O_WRONLY, 0);
}

static void take_flock(void) {
    CHECK(flock(create("ledger.lock"), LOCK_EX) == 0, "flock: %m");
}

static void take_posix_lock(void) {
    CHECK(fcntl(create("posix.lock"), F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0, "%m");
}

static void take_ofd_lock(void) {
    CHECK(fcntl(create("ofd.lock"), F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0, "%m");
}

static void park_on_locks_and_tasks(void) {
    start_holder("nightly-backup", -1, take_flock, 1);
    start_holder("migration", -1, take_posix_lock, 0);
    start_holder("compactor", -1, take_ofd_lock, 0);
    pid_t gzip = start_holder("gzip", -1, NULL, 0);
    int pidfd = (int)syscall(SYS_pidfd_open, start_holder("convert", -1, NULL, 0), 0);

    park("flock", in_flock, create("ledger.lock"), 0);
    park("posix-lock", in_fcntl, create("posix.lock"), F_SETLKW);
    park("ofd-lock", in_fcntl, create("ofd.lock"), F_OFD_SETLKW);
    park("waitpid", in_waitpid, gzip, 0);
    park("waitid", in_waitid, pidfd, 0);
    park("pidfd", in_poll, pidfd, -1);
    indexer = park("indexer", in_sleep, 0, 0);
    park("join", in_join, 0, 0);
    pthread_mutex_lock(&rates_lock);
    park("mutex", in_mutex, 0, 0);
    park("condition", in_condition, 0, 0);
    park("eventfd", in_poll, eventfd(0, 0), -1);
    park("row-lock", acquire_row_lock, eventfd(0, 0), 0);
}

/* A child sees this process's POSIX lock, which closing any copy of its descriptor would free. */
static void expect_still_locked(int fd) {
    struct flock lock = {.l_type = F_WRLCK};
    pid_t child = fork();
    if (child == 0)
        _exit(fcntl(fd, F_GETLK, &lock) != 0 || lock.l_pid != getppid());
    reap(child, 0, "the check of the lock");
}

int main(void) {
    raise_loopback();
    int locked = open("own.lock", O_RDWR | O_CREAT, 0600);
    CHECK(fcntl(locked, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0, "fcntl: %m");
    park_on_local_peers();
    park_on_locks_and_tasks();
    park_on_the_network();
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    expect_still_locked(locked);
    puts("ok");
    fflush(stdout);
    _exit(0);
}
