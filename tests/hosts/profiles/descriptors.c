/* Opens descriptors in known places: descriptors ways|reuse|storm|family|pile|many COUNT */
#include "steps.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

int __open_2(const char *path, int flags);
int __openat64_2(int folder, const char *path, int flags);

static int pair[2];
static sigset_t no_signals;
static struct sockaddr_in address;

#define WAY(name, call)                    \
    KEEP_NAME static int by_##name(void) { \
        int fd = (int)(call);              \
        CHECK(fd >= 0, #name ": %m");      \
        return fd;                         \
    }

// clang-format off
#define EACH_WAY(X) \
    X(open, open("/dev/null", O_RDONLY)) X(open64, open64("/dev/null", O_RDONLY)) \
    X(openat, openat(AT_FDCWD, "made", O_CREAT | O_WRONLY, 0600)) X(creat, creat("made", 0600)) \
    X(open_2, __open_2("/dev/null", O_RDONLY)) X(openat64_2, __openat64_2(AT_FDCWD, ".", O_RDONLY)) \
    X(fopen, fileno(fopen("/dev/null", "r"))) X(tmpfile, fileno(tmpfile())) \
    X(freopen, fileno(freopen("/dev/zero", "r", fopen("/dev/null", "r")))) \
    X(opendir, dirfd(opendir("."))) X(mkstemp, mkstemp((char[]){"tempXXXXXX"})) \
    X(popen, fileno(popen("exit", "r"))) X(socket, socket(AF_INET, SOCK_DGRAM, 0)) \
    X(socketpair, socketpair(AF_UNIX, SOCK_STREAM, 0, pair)) X(pipe, pipe(pair)) \
    X(pipe2, pipe2(pair, O_CLOEXEC)) X(dup, dup(1)) X(dup2, dup2(1, 500)) X(dup3, dup3(1, 501, 0)) \
    X(fcntl, fcntl(1, F_DUPFD_CLOEXEC, 600)) X(eventfd, eventfd(0, 0)) \
    X(epoll_create, epoll_create(1)) X(epoll_create1, epoll_create1(0)) \
    X(timerfd, timerfd_create(CLOCK_MONOTONIC, 0)) X(signalfd, signalfd(-1, &no_signals, 0)) \
    X(inotify, inotify_init1(0)) X(memfd, memfd_create("scratch", 0)) \
    X(syscall, syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY))
// clang-format on

EACH_WAY(WAY)

static void ways(void) {
#define TAKE(name, call) by_##name(), puts("by_" #name);
    EACH_WAY(TAKE)
    step_done("open");
}

/* Goes round every hook, as code with system calls of its own does. */
static int unseen(long number, long a, long b, long c) {
    static long (*libcs_syscall)(long, ...);
    if (!libcs_syscall)
        libcs_syscall = dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall");
    return (int)libcs_syscall(number, a, b, c);
}

static int open_unseen(const char *path) {
    return unseen(SYS_openat, AT_FDCWD, (long)path, O_RDONLY);
}

static void reuse(void) {
    FILE *stream = fopen("/dev/null", "r");
    int closed = by_open(), replaced = by_open64(), closed_unseen = by_creat(), first = by_open_2();
    step_done("open");
    fclose(stream);
    open_unseen("/dev/null");
    close(closed);
    CHECK(open_unseen("/dev/null") == closed, "another number");
    close(replaced);
    CHECK(by_eventfd() == replaced, "another number");
    unseen(SYS_close, closed_unseen, 0, 0);
    CHECK(open_unseen("/dev/zero") == closed_unseen, "another number");
    close(first);
    step_done("reuse");
}

KEEP_NAME static int open_or_die(const char *path) {
    int fd = open(path, O_RDONLY);
    CHECK(fd >= 0, "%s: %m", path);
    return fd;
}

KEEP_NAME static void serve_request(void) {
    close(open_or_die("/dev/null"));
    used(NULL);
}

KEEP_NAME static void leak_slowly(void) {
    open_or_die("/dev/null");
    used(NULL);
}

static void storm(void) {
    for (volatile int leaks = 0; leaks < 50; leaks++) {
        for (int i = 0; i < 4000; i++)
            serve_request();
        leak_slowly();
    }
    step_done("storm");
}

static void family(char *program) {
    int kept = by_open(), handed_over = by_eventfd();
    by_fcntl();
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): under test.
     */
    pid_t child = vfork();
    if (child == 0) {
        close(kept);
        dup2(1, handed_over);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    reap(child, 0, "the child of vfork");
    if ((child = fork()) != 0) {
        close(handed_over);
        reap(child, 0, "the child");
        return;
    }
    printf("child %d\n", getpid());
    step_done("fork");
    execl(program, program, "wait", NULL);
}

KEEP_NAME static void forget_client(int listener) {
    int client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(client, (struct sockaddr *)&address, sizeof address) == 0, "connect: %m");
    CHECK(accept(listener, NULL, NULL) >= 0, "accept: %m");
    close(client);
}

static void set_limit(rlim_t soft) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = soft;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0, "setrlimit: %m");
}

static void pile(void) {
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
              listen(listener, 8) == 0,
          "listen: %m");
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    for (int i = 0; i < 30; i++)
        by_open();
    CHECK(creat("<b>\033[31m;log", 0600) >= 0 && unlink("<b>\033[31m;log") == 0, "log: %m");
    set_limit(200);
    printf("port %d\n", ntohs(address.sin_port));
    step_done("start");
    for (int i = 0; i < 20; i++)
        forget_client(listener);
    set_limit(60);
    step_done("pile");
}

static void many(int count) {
    set_limit((rlim_t)count + 16);
    for (int i = 0; i < count; i++)
        by_mkstemp();
    step_done("open");
}

int main(int argc, char **argv) {
    if (has_argument(argv, "ways"))
        ways();
    else if (has_argument(argv, "reuse"))
        reuse();
    else if (has_argument(argv, "storm"))
        storm();
    else if (has_argument(argv, "family"))
        family(argv[0]);
    else if (has_argument(argv, "pile"))
        pile();
    else if (has_argument(argv, "many") && argc == 3)
        many((int)strtol(argv[2], NULL, 10));
    else
        step_done("exec");
    return 0;
}
