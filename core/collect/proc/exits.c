#include "core/collect/proc/exits.h"

#include "core/base/seccomp_trial.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

bool exits_is_alive(const struct process *process) {
    if (process->pidfd >= 0)
        return poll(&(struct pollfd){process->pidfd, POLLIN}, 1, 0) == 0;
    pid_t pid = process->proc_pid;
    struct task_stat stat;
    struct task_status status;
    /* The first thread is a zombie as soon as it exits, even while others run. */
    return proc_read_stat_of(pid, pid, &stat) &&
           (stat.state != 'Z' || (proc_read_status_of(pid, pid, &status) && status.threads > 1));
}

/* A process that is not our child leaves its status in /proc until it is reaped, and from Linux
 * 6.15 on with its pidfd after that. */
int exits_find_status(const struct process *process) {
    enum { INFO_EXIT = 8 };
    struct pidfd_facts {
        uint64_t mask, group;
        uint32_t ids[11];
        int32_t exit_status;
    } facts = {.mask = INFO_EXIT};
    struct task_stat stat;
    bool is_zombie =
        proc_read_stat_of(process->proc_pid, process->proc_pid, &stat) && stat.state == 'Z';
    if (is_zombie && stat.exit_status)
        return stat.exit_status;
    if (seccomp_trial_survives(SYS_ioctl) &&
        ioctl(process->pidfd, _IOWR(0xff, 11, struct pidfd_facts), &facts) == 0 &&
        (facts.mask & INFO_EXIT))
        return facts.exit_status;
    /* /proc also shows 0 to a reader without ptrace access. */
    return is_zombie && !process->account->was_told_no_access && !process->has_probes ? 0 : -1;
}
