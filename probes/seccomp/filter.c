#include "probes/seccomp/filter.h"

#include "probes/seccomp/system_calls.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>

/* One path through the BPF program. A call's arguments are unknown, so a test of one forks the
 * path, and the call passes only if every path allows it. */
struct path {
    uint32_t at, accumulator;
    bool is_known;
};

enum { MAX_OPEN_PATHS = 32, MAX_STEPS = 20000 };

static bool is_survivable(uint32_t returned, uint32_t call) {
    uint32_t action = returned & SECCOMP_RET_ACTION_FULL;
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

bool seccomp_allows_probes(const struct sock_fprog *filter) {
    for (const struct seccomp_call *call = seccomp_calls; call->purpose == FOR_PROBES; call++)
        if (!survives(filter, call->number))
            return false;
    return true;
}

bool seccomp_allows_trial(const struct sock_fprog *filter) {
    return survives(filter, SYS_clone) && survives(filter, SYS_wait4) &&
           survives(filter, SYS_prlimit64) && survives(filter, SYS_write);
}
