/* The calls that open and close descriptors keep their arguments, results and errno: before any
 * constructor, in a handler on a small stack, in a child of vfork, and under cancellation. */
#include "../host.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>

enum { UNTOUCHED = 4321 };

static volatile sig_atomic_t handled;
static int opened_early = -1, cleanups;

static void open_early(void) {
    opened_early = dup(open("/dev/null", O_RDONLY));
    close(opened_early - 1);
}

__attribute__((section(".preinit_array"), used)) static void (*early)(void) = open_early;

static void expect_mode(int fd, mode_t mode) {
    struct stat status;
    CHECK(fstat(fd, &status) == 0 && (status.st_mode & 0777) == mode, "the mode was lost");
    close(fd);
}

static void check_arguments(void) {
    umask(0);
    expect_mode(open("a", O_CREAT | O_WRONLY, 0641), 0641);
    expect_mode(openat64(AT_FDCWD, "b", O_CREAT | O_WRONLY, 0614), 0614);
    int nameless = open(".", O_TMPFILE | O_WRONLY, 0604), fd = open("a", O_WRONLY);
    if (nameless >= 0)
        expect_mode(nameless, 0604);
    struct flock lock = {.l_type = F_WRLCK};
    CHECK(fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK, "fcntl lost its pointer");
    CHECK(fcntl(fd, F_DUPFD, 77) == 77 && close(77) == 0 && close(fd) == 0,
          "fcntl lost its number");
    CHECK(unlink("a") == 0 && unlink("b") == 0, "unlink: %m");
}

static void check_errors(void) {
    void *volatile nothing = NULL;
    char text[8];
    /* NOLINTBEGIN(clang-analyzer-core.NonNullParamChecker): under test. */
    CHECK(open(nothing, O_RDONLY) == -1 && errno == EFAULT, "open of NULL: %m");
    CHECK(pipe(nothing) == -1 && errno == EFAULT, "pipe of NULL: %m");
    CHECK(closedir(nothing) == -1 && errno == EINVAL, "closedir of NULL: %m");
    /* NOLINTEND(clang-analyzer-core.NonNullParamChecker) */
    CHECK(!fopen("/no/such/file", "r") && errno == ENOENT, "fopen: %m");
    CHECK(close(-1) == -1 && close(1 << 30) == -1 && errno == EBADF, "close: %m");
    FILE *in_memory = fmemopen(text, sizeof text, "w");
    errno = UNTOUCHED;
    CHECK(fclose(in_memory) == 0 && close(dup(1)) == 0 && errno == UNTOUCHED, "errno changed");

    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, limit.rlim_max});
    int first = dup(1), last = first;
    for (int fd; (fd = dup(1)) >= 0;)
        last = fd;
    CHECK(errno == EMFILE && last == 31, "the last descriptor was %d: %m", last);
    closefrom(first);
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void on_alarm(int number) {
    int saved_errno = errno, pair[2];
    handled += pipe(pair) == 0 && close(pair[0]) == 0 && close(pair[1]) == 0 ? 1 : -1000000;
    errno = saved_errno;
}

static void check_handlers(void) {
    static char stack[16384];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGALRM,
              &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_ONSTACK | SA_RESTART},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    while (handled >= 0 && handled < 300)
        CHECK(close(open("/dev/null", O_RDONLY)) == 0, "interrupted: %m");
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    CHECK(handled > 0, "a call failed in the handler");
}

/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): under test. */
static void check_vfork(void) {
    for (volatile int i = 0; i < 20; i++) {
        pid_t child = vfork();
        if (child == 0) {
            closefrom(3);
            _exit(dup2(open("/dev/zero", O_RDONLY), 9) == 9 ? 7 : 1);
        }
        reap(child, 7, "the child of vfork");
    }
}
/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */

static void count_cleanup(void *unused) {
    cleanups++;
}

static void *block_in_open(void *path) {
    pthread_cleanup_push(count_cleanup, NULL);
    open(path, O_RDONLY);
    pthread_cleanup_pop(0);
    return NULL;
}

/* None of these is a cancellation point, so the hooks must not make them one. */
static void *open_while_cancelled(void *unused) {
    int pair[2];
    pthread_cancel(pthread_self());
    return pipe(pair) == 0 && dup(1) >= 0 && socket(AF_UNIX, SOCK_STREAM, 0) >= 0 ? NULL
                                                                                  : &cleanups;
}

static void check_cancellation(void) {
    void *result;
    CHECK(mkfifo("fifo", 0600) == 0, "mkfifo: %m");
    pthread_t thread = start(block_in_open, "fifo");
    work(0.05);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    CHECK(result == PTHREAD_CANCELED && cleanups == 1 && unlink("fifo") == 0, "open went on");
    pthread_join(start(open_while_cancelled, NULL), &result);
    CHECK(!result, "cancelled where it may not be");
}

int main(void) {
    CHECK(opened_early >= 0, "no descriptor before the constructors");
    check_arguments();
    check_errors();
    check_handlers();
    check_vfork();
    check_cancellation();
    work(0.2);
    puts("ok");
    return 0;
}
