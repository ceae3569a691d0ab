#include "core/server/daemonize.h"

#include "core/base/memory.h"
#include "core/base/seccomp_trial.h"
#include "core/collect/kernel/descriptor_budget.h"
#include "core/collect/kernel/proc_files.h"
#include "core/elf/elf_file.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* At the host's own real-time priority, the collector would keep it off their core at each tick. */
static void leave_real_time(void) {
    int policy = seccomp_trial_survives(SYS_sched_getscheduler) ? sched_getscheduler(0) : -1;
    if ((policy == SCHED_FIFO || policy == SCHED_RR) &&
        seccomp_trial_survives(SYS_sched_setscheduler))
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
}

void daemonize(void) {
    static const __rlimit_resource_t limits[] = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_CPU,
                                                 RLIMIT_STACK};
    setsid();
    leave_real_time();
    descriptor_budget_begin();
    if (chdir("/") != 0)
        return;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct rlimit limit;
        if (getrlimit(limits[i], &limit) == 0 &&
            (limits[i] != RLIMIT_STACK || limit.rlim_cur < 8 << 20)) {
            limit.rlim_cur = limit.rlim_max;
            setrlimit(limits[i], &limit);
        }
    }
    elf_file_guard_process();
}

void daemonize_check_kernel(struct model *model) {
    if (access("/proc/self/schedstat", R_OK) != 0)
        model_notice(model, "This kernel has no /proc/PID/schedstat, so time spent waiting for a "
                            "CPU is not told apart from other waits.");
    char from = 0, to;
    if (proc_read_memory(getpid(), (uintptr_t)&from, &to, 1) < 0)
        model_notice(model, "A seccomp filter, or this kernel, refuses process_vm_readv, so stacks "
                            "are missing or cut short. Allow that call (under systemd, see the "
                            "unit's SystemCallFilter=).");
}

void socket_file_note(struct socket_file *file, const char *path) {
    file->path = path && lstat(path, &file->status) == 0 ? path : NULL;
}

void socket_file_remove(struct socket_file *file) {
    struct stat now;
    if (file->path && lstat(file->path, &now) == 0 && now.st_dev == file->status.st_dev &&
        now.st_ino == file->status.st_ino)
        unlink(file->path);
    file->path = NULL;
}
