/* Confines itself with seccomp while threads run, and must not be killed. By argument:
 *   allow     any call that the program itself does not make kills it, even rt_sigreturn
 *   deny      calls that a profiler might make kill it; then it starts threads, forks and execs
 *   harmless  only reboot is denied; then the same
 *   strict    SECCOMP_MODE_STRICT in the main thread
 * It uses prctl, in each thread, or with "syscall" the seccomp call, once for all threads. */
#include "../host.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { END = -1, MOST_CALLS = 16 };

struct policy {
    unsigned listed, others;
    int calls[MOST_CALLS];
};

static const struct policy allow = {
    .listed = SECCOMP_RET_ALLOW,
    .others = SECCOMP_RET_KILL_PROCESS,
    /* The last three are how glibc ends a thread. */
    .calls = {SYS_brk, SYS_mprotect, SYS_clock_gettime, SYS_futex, SYS_write, SYS_exit_group,
              SYS_rt_sigprocmask, SYS_madvise, SYS_exit, END},
};

static const struct policy deny = {
    .listed = SECCOMP_RET_KILL_PROCESS,
    .others = SECCOMP_RET_ALLOW,
    .calls = {SYS_process_vm_readv, SYS_socket, SYS_memfd_create, SYS_timer_create, END},
};

static const struct policy harmless = {
    .listed = SECCOMP_RET_ERRNO | EPERM,
    .others = SECCOMP_RET_ALLOW,
    .calls = {SYS_reboot, END},
};

static const struct policy *policy;
static int by_syscall;
static pthread_barrier_t running;
static atomic_int finished;

static void install_filter(void) {
    struct sock_filter code[2 * MOST_CALLS + 2];
    unsigned short length = 0;
    code[length++] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    for (const int *call = policy->calls; *call != END; call++) {
        code[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *call, 0, 1);
        code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, policy->listed);
    }
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, policy->others);
    struct sock_fprog program = {length, code};
    long rc = by_syscall ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                                   &program)
                         : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0);
    if (rc < 0 && (errno == EINVAL || errno == ENOSYS))
        fprintf(stderr, "not exercised: seccomp: %m\n");
    else
        CHECK(rc == 0, "seccomp gave %ld: %m", rc);
}

static void *run(void *is_main) {
    work(0.1);
    pthread_barrier_wait(&running);
    work(0.2);
    if (is_main || !by_syscall)
        install_filter();
    work(0.6);
    return NULL;
}

static void *brief(void *arg) {
    work(0.1);
    return arg;
}

static void fork_and_exec(char *name) {
    pthread_join(start(brief, NULL), NULL);
    pid_t pid = fork();
    CHECK(pid >= 0, "fork: %m");
    if (pid == 0) {
        pthread_join(start(brief, NULL), NULL);
        exit(7);
    }
    reap(pid, 7, "the child");
    execl("/proc/self/exe", name, "inherited", (char *)NULL);
    CHECK(0, "exec: %m");
}

static void *time_the_main_thread(void *arg) {
    work(1.0);
    finished = 1;
    return arg;
}

/* Served from the thread's cache after the first time, so it makes no system call. */
static void allocate_and_lock(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    void *volatile block = malloc(1000);
    pthread_mutex_lock(&lock);
    spin(1000);
    pthread_mutex_unlock(&lock);
    free(block);
}

/* Strict mode leaves read, write, exit and sigreturn. On x86 even reading the clock faults. */
static void run_strict(void) {
    work(0.2);
    start(time_the_main_thread, NULL);
    allocate_and_lock();
    if (by_syscall ? syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL)
                   : prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0, 0, 0)) {
        /* It is refused under a filter, such as a container's. */
        CHECK(errno == EINVAL || errno == ENOSYS, "seccomp: %m");
        fprintf(stderr, "not exercised: strict seccomp: %m\n");
    }
    while (!finished)
        allocate_and_lock();
    syscall(SYS_exit, write(STDOUT_FILENO, "ok\n", 3) != 3);
}

int main(int argc, char **argv) {
    (void)argc;
    /* Else stdio would call fstat, and malloc might open a file before it trims. */
    static char buffer[BUFSIZ];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "prctl: %m");
    by_syscall = has_argument(argv, "syscall");

    if (has_argument(argv, "strict")) {
        run_strict();
    } else if (has_argument(argv, "inherited")) {
        pthread_t thread = start(brief, NULL);
        work(0.2);
        pthread_join(thread, NULL);
    } else {
        policy = has_argument(argv, "allow")  ? &allow
                 : has_argument(argv, "deny") ? &deny
                                              : &harmless;
        pthread_barrier_init(&running, NULL, 3);
        pthread_t a = start(run, NULL), b = start(run, NULL);
        run(argv);
        pthread_join(a, NULL);
        pthread_join(b, NULL);
        if (policy != &allow)
            fork_and_exec(argv[0]);
    }
    puts("ok");
    return 0;
}
