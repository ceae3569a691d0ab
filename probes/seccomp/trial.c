#include "probes/seccomp/trial.h"

#include "probes/libc/real.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* Shared with the child, which names each call here before it makes it, in case it is killed. */
struct trial_memory {
    struct trial_result result;
    bool may_wait;
    _Alignas(16) char stack[2048];
};

static bool is_refusal(long result) {
    return result == -EPERM || result == -EACCES || result == -ENOSYS || result == -EAFNOSUPPORT;
}

/* The host sleeps until the child has ended. */
static long fork_child(void) {
    return kernel(SYS_clone, CLONE_VFORK);
}

static void on_signal(int number) {}

static void return_from_signal(void) {
    uint64_t only = UINT64_C(1) << (SIGURG - 1);
    REAL(sigaction)(SIGURG, &(struct sigaction){.sa_handler = on_signal}, NULL);
    kernel(SYS_kill, kernel(SYS_getpid), SIGURG);
    kernel(SYS_rt_sigprocmask, SIG_UNBLOCK, &only, NULL, sizeof only);
}

static int leave(void *unused) {
    return 0;
}

/* Returns the call's result. Calls that need a signal frame or a child get a real one. */
static long make_call(const struct seccomp_call *call, struct trial_memory *shared) {
    const int32_t *a = call->arguments;
    int status = 0;
    switch (call->number) {
    case SYS_rt_sigreturn:
        return_from_signal();
        return 0;
    case SYS_clone:
        return __clone(leave, shared->stack + sizeof shared->stack, a[0] & ~CSIGNAL, NULL) < 0
                   ? -errno
                   : 0;
    case SYS_exit:
        kernel(SYS_wait4, -1, &status, __WALL, NULL);
        if (status)
            kernel(SYS_exit_group, 0);
        return 0;
    default:
        return kernel(call->number, a[0], a[1], a[2], a[3], a[4]);
    }
}

static void prepare(struct trial_memory *shared) {
    struct trial_result *result = &shared->result;
    uint64_t all = ~UINT64_C(0);
    /* RLIMIT_CORE of 1 also stops a core dump into a pipe, in case prctl is what kills. */
    result->call = "prlimit64";
    kernel(SYS_prlimit64, 0, RLIMIT_CORE, (&(struct rlimit){1, 1}), NULL);
    result->call = "wait4";
    shared->may_wait = !is_refusal(kernel(SYS_wait4, -1, NULL, __WCLONE, NULL));
    result->call = "prctl";
    kernel(SYS_prctl, PR_SET_DUMPABLE, 0);
    result->call = "rt_sigprocmask";
    kernel(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    result->call = "write";
    result->may_write = false;
    kernel(SYS_write, -1, NULL, 0);
    result->may_write = true;
}

static void try_calls(struct trial_memory *shared, enum call_purpose purpose) {
    struct trial_result *result = &shared->result;
    prepare(shared);
    for (const struct seccomp_call *call = seccomp_calls; call->purpose <= purpose; call++) {
        result->call = call->name;
        if (is_refusal(make_call(call, shared)) && call->is_required) {
            result->is_fatal = false;
            return;
        }
        result->may_poll |= call->number == SYS_ppoll;
    }
    result->call = NULL;
}

/* Where wait4 is forbidden, the children stay as zombies that only __WALL shows. */
static bool may_wait;

static void reap(long child) {
    while (child > 0 && may_wait && kernel(SYS_wait4, child, NULL, __WCLONE, NULL) == -EINTR)
        continue;
}

struct trial_result trial_run(enum call_purpose purpose) {
    struct trial_memory *shared =
        kernel_map(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    if (!shared)
        return (struct trial_result){"mmap", .may_write = true};
    shared->result = (struct trial_result){"clone", .may_write = true};
    long child = fork_child();
    if (child == 0) {
        shared->result.is_fatal = true;
        try_calls(shared, purpose);
        kernel(SYS_exit_group, 0);
        __builtin_trap();
    }
    struct trial_result result = shared->result;
    may_wait = shared->may_wait;
    reap(child);
    kernel(SYS_munmap, shared, sizeof *shared);
    return result;
}

void trial_write_line(const char *line) {
    long child = fork_child();
    if (child == 0) {
        kernel(SYS_write, STDERR_FILENO, line, strlen(line));
        kernel(SYS_exit_group, 0);
        __builtin_trap();
    }
    reap(child);
}
