#include "probes/seccomp.h"

#include "probes/kernel.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>

/* All that hooks, handlers, a fork's child and a program that the host starts may call. */
static const uint16_t our_calls[] = {
    SYS_rt_sigreturn,
    SYS_rt_sigaction,
    SYS_rt_sigprocmask,
    SYS_rt_sigqueueinfo,
    SYS_rt_tgsigqueueinfo,
    SYS_restart_syscall,
    SYS_sigaltstack,
    SYS_timer_create,
    SYS_timer_settime,
    SYS_timer_delete,
    SYS_clock_gettime,
    SYS_process_vm_readv,
    SYS_getpid,
    SYS_getppid,
    SYS_gettid,
    SYS_getuid,
    SYS_geteuid,
    SYS_kill,
    SYS_prctl,
    SYS_mmap,
    SYS_munmap,
    SYS_munlock,
    SYS_mprotect,
    SYS_madvise,
    SYS_futex,
    SYS_nanosleep,
    SYS_getrlimit,
    SYS_getrandom,
    SYS_memfd_create,
    SYS_ftruncate,
    SYS_fcntl,
    SYS_close,
    SYS_socket,
    SYS_bind,
    SYS_connect,
    SYS_getsockopt,
    SYS_sendmsg,
    SYS_ppoll,
    SYS_read,
    SYS_readlink,
    SYS_newfstatat,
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
            call != SYS_timer_delete);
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
    for (size_t i = 0; i < LENGTH_OF(our_calls); i++)
        if (!survives(filter, our_calls[i]))
            return false;
    return true;
}
