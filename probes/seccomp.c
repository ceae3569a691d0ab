#include "probes/seccomp.h"

#include "probes/signals.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define CALL(name, ...) \
    { #name, SYS_##name, __VA_ARGS__ }

enum { NO_FD = -1, NO_PID = INT32_MAX, VITAL = true, SPARE = false };

/* The flags are the real ones, since filters test those. Descriptors, ids and pointers are bad, so
 * that nothing comes of the calls. */
const struct seccomp_call seccomp_calls[] = {
    /* All that hooks, handlers, a fork's child and a program that the host starts may call. */
    CALL(ppoll, FOR_PROBES, VITAL, {0, 1}),
    CALL(rt_sigprocmask, FOR_PROBES, VITAL, {SIG_SETMASK, 0, 0, 8}),
    CALL(rt_sigaction, FOR_PROBES, VITAL, {SAMPLE_SIGNAL, 0, 0, 8}),
    CALL(getpid, FOR_PROBES, VITAL),
    CALL(kill, FOR_PROBES, SPARE, {NO_PID, SIGURG}),
    CALL(kill, FOR_PROBES, SPARE, {NO_PID, 0}),
    CALL(rt_sigreturn, FOR_PROBES, VITAL),
    CALL(rt_sigpending, FOR_PROBES, SPARE, {0, 8}),
    CALL(nanosleep, FOR_PROBES, SPARE),
    CALL(sigaltstack, FOR_PROBES, VITAL),
    CALL(timer_create, FOR_PROBES, SPARE, {CLOCK_THREAD_CPUTIME_ID}),
    CALL(timer_settime, FOR_PROBES, SPARE, {-1}),
    CALL(timer_delete, FOR_PROBES, VITAL, {-1}),
    CALL(clock_gettime, FOR_PROBES, SPARE, {CLOCK_THREAD_CPUTIME_ID}),
    CALL(process_vm_readv, FOR_PROBES, SPARE, {NO_PID, 0, 1, 0, 1}),
    CALL(getppid, FOR_PROBES, SPARE),
    CALL(gettid, FOR_PROBES, VITAL),
    CALL(geteuid, FOR_PROBES, SPARE),
    CALL(prctl, FOR_PROBES, SPARE, {PR_GET_NAME}),
    CALL(prctl, FOR_PROBES, SPARE, {PR_SET_PTRACER, NO_PID}),
    CALL(mmap, FOR_PROBES, VITAL, {0, 0, PROT_READ | PROT_WRITE, MAP_SHARED, NO_FD}),
    CALL(mmap, FOR_PROBES, VITAL,
         {0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE,
          NO_FD}),
    CALL(munmap, FOR_PROBES, SPARE),
    CALL(munlock, FOR_PROBES, SPARE),
    CALL(mprotect, FOR_PROBES, SPARE, {0, 0, PROT_READ | PROT_WRITE}),
    CALL(madvise, FOR_PROBES, VITAL, {0, 0, MADV_WIPEONFORK}),
    CALL(madvise, FOR_PROBES, SPARE, {0, 0, MADV_DONTFORK}),
    CALL(madvise, FOR_PROBES, SPARE, {0, 0, MADV_NOHUGEPAGE}),
    CALL(futex, FOR_PROBES, SPARE, {1, FUTEX_WAIT}),
    CALL(getrlimit, FOR_PROBES, SPARE, {RLIMIT_STACK}),
    CALL(prlimit64, FOR_PROBES, SPARE, {0, RLIMIT_NOFILE}),
    CALL(getrandom, FOR_PROBES, SPARE, {0, 0, GRND_NONBLOCK}),
    CALL(memfd_create, FOR_PROBES, SPARE, {0, MFD_CLOEXEC | MFD_ALLOW_SEALING}),
    CALL(ftruncate, FOR_PROBES, SPARE, {NO_FD}),
    CALL(fcntl, FOR_PROBES, SPARE, {NO_FD, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL}),
    CALL(close, FOR_PROBES, VITAL, {NO_FD}),
    CALL(socket, FOR_PROBES, VITAL, {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK}),
    CALL(bind, FOR_PROBES, SPARE, {NO_FD}),
    CALL(connect, FOR_PROBES, VITAL, {NO_FD}),
    CALL(getsockopt, FOR_PROBES, VITAL, {NO_FD, SOL_SOCKET, SO_PEERCRED}),
    CALL(sendmsg, FOR_PROBES, VITAL, {NO_FD, 0, MSG_NOSIGNAL}),
    CALL(read, FOR_PROBES, SPARE, {NO_FD}),
    CALL(readlink, FOR_PROBES, SPARE, {0, 0, 1}),
    CALL(newfstatat, FOR_PROBES, SPARE, {AT_FDCWD, 0, 0, AT_SYMLINK_NOFOLLOW}),

    /* Making the socket and starting the collector. */
    CALL(access, FOR_START, VITAL, {0, W_OK}),
    CALL(statfs, FOR_START, SPARE),
    CALL(getcwd, FOR_START, SPARE),
    CALL(mkdir, FOR_START, SPARE, {0, 0700}),
    CALL(openat, FOR_START, SPARE, {AT_FDCWD, 0, O_RDONLY | O_DIRECTORY | O_CLOEXEC}),
    CALL(openat, FOR_START, SPARE, {AT_FDCWD, 0, O_RDWR}),
    CALL(flock, FOR_START, SPARE, {NO_FD, LOCK_EX | LOCK_NB}),
    CALL(unlink, FOR_START, SPARE),
    CALL(fchmod, FOR_START, SPARE, {NO_FD, 0600}),
    CALL(bind, FOR_START, VITAL, {NO_FD}),
    CALL(listen, FOR_START, VITAL, {NO_FD}),
    CALL(prctl, FOR_START, SPARE, {PR_GET_CHILD_SUBREAPER}),
    CALL(prctl, FOR_START, SPARE, {PR_SET_NAME}),
    CALL(clone, FOR_START, VITAL, {CLONE_VM | CLONE_VFORK | SIGCHLD}),
    CALL(exit, FOR_START, VITAL),
    CALL(setsid, FOR_START, SPARE),
    CALL(chdir, FOR_START, SPARE),
    CALL(fcntl, FOR_START, VITAL, {NO_FD, F_DUPFD}),
    CALL(dup2, FOR_START, VITAL, {NO_FD, NO_FD}),
    CALL(close_range, FOR_START, SPARE, {1, 0}),
    CALL(execve, FOR_START, VITAL),

    /* The collector inherits the filter, and has nowhere to say what killed it. For the calls that
     * it can do without, see core/base/seccomp_trial.h. */
    CALL(epoll_create1, FOR_START, VITAL, {O_CLOEXEC}),
    CALL(epoll_ctl, FOR_START, VITAL, {NO_FD}),
    CALL(epoll_wait, FOR_START, VITAL, {NO_FD}),
    CALL(poll, FOR_START, VITAL),
    CALL(accept4, FOR_START, VITAL, {NO_FD, 0, 0, SOCK_CLOEXEC | SOCK_NONBLOCK}),
    CALL(recvmsg, FOR_START, VITAL, {NO_FD}),
    CALL(recvfrom, FOR_START, VITAL, {NO_FD}),
    CALL(sendto, FOR_START, VITAL, {NO_FD}),
    CALL(pread64, FOR_START, VITAL, {NO_FD}),
    CALL(getdents64, FOR_START, SPARE, {NO_FD}),
    CALL(lseek, FOR_START, SPARE, {NO_FD}),
    CALL(socketpair, FOR_START, SPARE, {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC}),
    CALL(pipe2, FOR_START, SPARE),
    CALL(clone3, FOR_START, SPARE),
    CALL(clock_getres, FOR_START, SPARE),
    CALL(mremap, FOR_START, SPARE, {1}),
    CALL(sysinfo, FOR_START, SPARE),

    CALL(openat, FOR_OUTPUT, SPARE, {AT_FDCWD, 0, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666}),
    CALL(fdatasync, FOR_OUTPUT, SPARE, {NO_FD}),
    CALL(rename, FOR_OUTPUT, SPARE),
    {.purpose = FOR_NOTHING},
};

/* A filter may test arguments, which we do not know here; then both ways count. */
struct path {
    uint32_t at, accumulator;
    bool is_known;
};

enum { MAX_OPEN_PATHS = 32, MAX_STEPS = 20000 };

static bool is_survivable(uint32_t verdict, uint32_t call) {
    uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
           (action == SECCOMP_RET_ERRNO && call != SYS_rt_sigreturn && call != SYS_sigaltstack &&
            call != SYS_timer_delete && call != SYS_clone);
}

static bool holds(uint16_t code, uint32_t accumulator, uint32_t constant) {
    switch (BPF_OP(code)) {
    case BPF_JEQ:
        return accumulator == constant;
    case BPF_JGT:
        return accumulator > constant;
    case BPF_JGE:
        return accumulator >= constant;
    default:
        return accumulator & constant;
    }
}

static void load(struct path *path, const struct sock_filter *step, uint32_t call) {
    bool is_field = step->code == (BPF_LD | BPF_W | BPF_ABS);
    path->is_known = is_field && step->k <= offsetof(struct seccomp_data, arch);
    path->accumulator = step->k == offsetof(struct seccomp_data, nr) ? call : SECCOMP_ARCHITECTURE;
}

static bool survives(const struct sock_fprog *filter, uint32_t call) {
    struct path paths[MAX_OPEN_PATHS] = {{0}};
    for (size_t open = 1, steps = 0; steps < MAX_STEPS && open < MAX_OPEN_PATHS; steps++) {
        struct path *path = &paths[open - 1];
        if (path->at >= filter->len)
            return false;
        const struct sock_filter *step = &filter->filter[path->at++];
        if (BPF_CLASS(step->code) == BPF_RET) {
            if (BPF_RVAL(step->code) != BPF_K || !is_survivable(step->k, call))
                return false;
            if (--open == 0)
                return true;
        } else if (BPF_CLASS(step->code) != BPF_JMP) {
            load(path, step, call);
        } else if (BPF_OP(step->code) == BPF_JA) {
            path->at += step->k;
        } else if (path->is_known && BPF_SRC(step->code) == BPF_K) {
            path->at += holds(step->code, path->accumulator, step->k) ? step->jt : step->jf;
        } else {
            paths[open] = *path;
            paths[open++].at += step->jt;
            path->at += step->jf;
        }
    }
    return false;
}

bool seccomp_tolerates(const struct sock_fprog *filter) {
    for (const struct seccomp_call *call = seccomp_calls; call->purpose == FOR_PROBES; call++)
        if (!survives(filter, call->number))
            return false;
    return true;
}

bool seccomp_allows_canary(const struct sock_fprog *filter) {
    return survives(filter, SYS_clone) && survives(filter, SYS_wait4) &&
           survives(filter, SYS_prlimit64) && survives(filter, SYS_write);
}
