#include "probes/canary.h"

#include "probes/next.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* Shared with the canary. The verdict always says what is so if it dies now. */
struct cage {
    struct canary_verdict verdict;
    bool may_wait;
    _Alignas(16) char stack[2048];
};

static bool is_refusal(long result) {
    return result == -EPERM || result == -EACCES || result == -ENOSYS || result == -EAFNOSUPPORT;
}

/* The host sleeps until the child has ended. */
static long hatch(void) {
    return kernel(SYS_clone, CLONE_VFORK);
}

static void on_signal(int number) {}

static void return_from_signal(void) {
    uint64_t only = UINT64_C(1) << (SIGURG - 1);
    NEXT(sigaction)(SIGURG, &(struct sigaction){.sa_handler = on_signal}, NULL);
    kernel(SYS_kill, kernel(SYS_getpid), SIGURG);
    kernel(SYS_rt_sigprocmask, SIG_UNBLOCK, &only, NULL, sizeof only);
}

static int leave(void *unused) {
    return 0;
}

/* Returns the call's result. Those that take more than arguments are acted out. */
static long make_call(const struct seccomp_call *call, struct cage *cage) {
    const int32_t *a = call->arguments;
    int status = 0;
    switch (call->number) {
    case SYS_rt_sigreturn:
        return_from_signal();
        return 0;
    case SYS_clone:
        return __clone(leave, cage->stack + sizeof cage->stack, a[0] & ~CSIGNAL, NULL) < 0 ? -errno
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

static void prepare(struct cage *cage) {
    struct canary_verdict *verdict = &cage->verdict;
    uint64_t all = ~UINT64_C(0);
    /* A limit of one byte also stops a dump into a pipe, should prctl be what kills. */
    verdict->call = "prlimit64";
    kernel(SYS_prlimit64, 0, RLIMIT_CORE, (&(struct rlimit){1, 1}), NULL);
    verdict->call = "wait4";
    cage->may_wait = !is_refusal(kernel(SYS_wait4, -1, NULL, __WCLONE, NULL));
    verdict->call = "prctl";
    kernel(SYS_prctl, PR_SET_DUMPABLE, 0);
    verdict->call = "rt_sigprocmask";
    kernel(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    verdict->call = "write";
    verdict->may_write = false;
    kernel(SYS_write, -1, NULL, 0);
    verdict->may_write = true;
}

static void try_calls(struct cage *cage, enum call_purpose purpose) {
    struct canary_verdict *verdict = &cage->verdict;
    prepare(cage);
    for (const struct seccomp_call *call = seccomp_calls; call->purpose <= purpose; call++) {
        verdict->call = call->name;
        if (is_refusal(make_call(call, cage)) && call->is_vital) {
            verdict->is_fatal = false;
            return;
        }
        verdict->may_poll |= call->number == SYS_ppoll;
    }
    verdict->call = NULL;
}

/* Where wait4 is forbidden, the canaries stay as zombies that only __WALL shows. */
static bool may_wait;

static void bury(long canary) {
    while (canary > 0 && may_wait && kernel(SYS_wait4, canary, NULL, __WCLONE, NULL) == -EINTR)
        continue;
}

struct canary_verdict canary_try(enum call_purpose purpose) {
    struct cage *cage =
        kernel_map(NULL, sizeof *cage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    if (!cage)
        return (struct canary_verdict){"mmap", .may_write = true};
    cage->verdict = (struct canary_verdict){"clone", .may_write = true};
    long canary = hatch();
    if (canary == 0) {
        cage->verdict.is_fatal = true;
        try_calls(cage, purpose);
        kernel(SYS_exit_group, 0);
        __builtin_trap();
    }
    struct canary_verdict verdict = cage->verdict;
    may_wait = cage->may_wait;
    bury(canary);
    kernel(SYS_munmap, cage, sizeof *cage);
    return verdict;
}

void canary_say(const char *line) {
    long canary = hatch();
    if (canary == 0) {
        kernel(SYS_write, STDERR_FILENO, line, strlen(line));
        kernel(SYS_exit_group, 0);
        __builtin_trap();
    }
    bury(canary);
}
