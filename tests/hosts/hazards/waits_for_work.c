/* The calls that turns are timed by must behave as libc's: as cancellation points, with bad
 * pointers, from a signal handler, on a small stack, in a child of vfork, and with errno kept. With
 * an argument, the program first forbids itself the time stamp counter or most system calls. */
#include "../host.h"
#include "../processor.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <setjmp.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum call {
    EPOLL_WAIT,
    EPOLL_PWAIT,
    POLL,
    SELECT,
    READ,
    READV,
    RECV,
    RECVFROM,
    RECVMSG,
    CALLS_ON_CONNECTION,
    ACCEPT = CALLS_ON_CONNECTION,
    ACCEPT4,
    CALL_COUNT
};

static struct sockaddr_in address = {.sin_family = AF_INET};
static int listener, client, accepted, epoll;
static sigjmp_buf out_of_handler;

static void open_connection(void) {
    client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(client, (struct sockaddr *)&address, sizeof address) == 0, "connect: %m");
    CHECK((accepted = accept(listener, NULL, NULL)) >= 0, "accept: %m");
    setsockopt(client, IPPROTO_TCP, 1 /* TCP_NODELAY */, &(int){1}, sizeof(int));
    epoll_ctl(epoll, EPOLL_CTL_ADD, accepted, &(struct epoll_event){EPOLLIN});
}

/* The sizes are hidden from the compiler, so that a fortified build calls the checking twins. */
static long make(enum call call) {
    volatile size_t one = 1;
    char byte;
    struct iovec part = {&byte, 1};
    struct pollfd polled = {accepted, POLLIN};
    struct epoll_event event;
    fd_set reads;
    FD_ZERO(&reads);
    FD_SET(accepted, &reads);
    switch (call) {
    case EPOLL_WAIT:
        return epoll_wait(epoll, &event, 1, -1);
    case EPOLL_PWAIT:
        return epoll_pwait(epoll, &event, 1, -1, NULL);
    case POLL:
        return poll(&polled, one, -1);
    case SELECT:
        return select(accepted + 1, &reads, NULL, NULL, NULL);
    case READ:
        return read(accepted, &byte, one);
    case READV:
        return readv(accepted, &part, 1);
    case RECV:
        return recv(accepted, &byte, one, 0);
    case RECVFROM:
        return recvfrom(accepted, &byte, one, 0, NULL, NULL);
    case RECVMSG:
        return recvmsg(accepted, &(struct msghdr){.msg_iov = &part, .msg_iovlen = 1}, 0);
    case ACCEPT:
        return accept(listener, NULL, NULL);
    default:
        return accept4(listener, NULL, NULL, 0);
    }
}

static void *succeed(void *call_number) {
    enum call call = (enum call)(long)call_number;
    for (int round = 0; round < 3; round++) {
        CHECK(write(client, "x", 1) == 1, "write: %m");
        errno = EDOM;
        CHECK(make(call) == 1, "call %d failed: %m", call);
        CHECK(errno == EDOM, "call %d changed errno", call);
        CHECK(call >= READ || make(READ) == 1, "read: %m");
    }
    return NULL;
}

static void *block(void *call) {
    make((enum call)(long)call);
    return NULL;
}

static void *close_when_cancelled(void *unused) {
    int fd = dup(accepted);
    pthread_cancel(pthread_self());
    close(fd);
    return unused;
}

static void check_cancellation(long call, double delay) {
    void *result;
    /* Before glibc 2.36, the checking twin of read was no cancellation point. */
    if (!__GLIBC_PREREQ(2, 36) && __USE_FORTIFY_LEVEL && call == READ)
        return;
    pthread_t thread = start(block, (void *)call);
    work(delay);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    CHECK(result == PTHREAD_CANCELED, "call %ld was not cancelled", call);
}

static void check_bad_arguments(void) {
    struct pollfd *volatile bad = (void *)8;
    CHECK(poll(bad, 1, 1) == -1 && errno == EFAULT, "poll with a bad pointer");
    CHECK(RAW_POLL(bad, 1, 1) == -1 && errno == EFAULT, "the raw poll with one");
    CHECK(select(1, (fd_set *)bad, NULL, NULL, NULL) == -1 && errno == EFAULT, "select with one");
    CHECK(poll(&(struct pollfd){-5, POLLIN}, 1, 1) == 0, "poll on a negative descriptor");
    CHECK(read(-1, &(char){0}, 1) == -1 && errno == EBADF, "read of -1");
    CHECK(close(1 << 30) == -1 && errno == EBADF, "close of a huge descriptor");
    CHECK(accept(-1, NULL, NULL) == -1 && errno == EBADF, "accept on -1");
    CHECK(epoll_wait(-1, &(struct epoll_event){0}, 1, 1) == -1 && errno == EBADF, "epoll on -1");
}

static void wait_and_jump(int signal) {
    succeed((void *)(long)(signal % CALLS_ON_CONNECTION));
    siglongjmp(out_of_handler, 1);
}

static void check_handler(enum call call) {
    if (sigsetjmp(out_of_handler, 1) == 0) {
        ualarm(500, 0);
        make(call);
        CHECK(0, "call %d returned", call);
    }
}

static void check_vfork(void) {
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): under test.
     */
    pid_t child = vfork();
    if (child == 0) {
        close(accepted);
        epoll_wait(epoll, &(struct epoll_event){0}, 1, 0);
        _exit(7);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    reap(child, 7, "the child of vfork");
}

/* Kills for the two calls that timing a turn may make, and that this program has no use for. */
static void install_filter(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                    &(struct sock_fprog){sizeof rules / sizeof *rules, rules}) == 0,
          "seccomp: %m");
}

static void serve_each_way(void) {
    open_connection();
    for (long call = 0; call < CALLS_ON_CONNECTION; call++) {
        pthread_join(start_with_stack(succeed, (void *)call, PTHREAD_STACK_MIN), NULL);
        succeed((void *)call);
    }
    check_bad_arguments();
    check_vfork();
}

static void hang_up(void) {
    CHECK(close(client) == 0 && make(READ) == 0 && close(accepted) == 0, "hanging up: %m");
}

int main(int argc, char **argv) {
    socklen_t size = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    epoll = epoll_create1(0);
    CHECK(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 8) == 0 &&
              getsockname(listener, (struct sockaddr *)&address, &size) == 0,
          "listening: %m");
    signal(SIGALRM, wait_and_jump);
    double end = now() + 1.2;
    for (long round = 0; now() < end; round++) {
        void *result;
        serve_each_way();
        check_cancellation(round % CALL_COUNT, (double)(round % 3) * 0.002);
        check_handler((enum call)(round % CALL_COUNT));
        pthread_join(start(close_when_cancelled, NULL), &result);
        CHECK(result == PTHREAD_CANCELED, "close is no cancellation point");
        epoll_ctl(epoll, EPOLL_CTL_DEL, accepted, NULL);
        hang_up();
        work(0.01);
    }
    if (has_argument(argv, "seccomp"))
        install_filter();
    if (has_argument(argv, "tsc"))
        prctl(PR_SET_TSC, PR_TSC_SIGSEGV, 0, 0, 0);
    for (int round = 0; round < 20; round++) {
        serve_each_way();
        hang_up();
    }
    puts("ok");
    return 0;
}
