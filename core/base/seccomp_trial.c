#include "core/base/seccomp_trial.h"

#include "core/base/file.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALL_NUMBERS = 1024, MAX_STATUS_BYTES = 1 << 20 };

enum answer { UNASKED, YES, NO };

static bool may_be_filtered(void) {
    static enum answer answer;
    if (!answer) {
        struct buffer status = {0};
        bool is_read = file_read_all("/proc/self/status", &status, MAX_STATUS_BYTES);
        answer = !is_read || strstr(status.items, "\nSeccomp:\t2") ? YES : NO;
        array_free(&status);
    }
    return answer == YES;
}

/* The child sends no signal, so it can be waited for even where SIGCHLD is ignored. */
static enum answer ask_child(long number, void (*calls)(void)) {
    pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        if (calls)
            calls();
        else
            syscall(number, -1L, 0L, 0L, 0L, 0L, 0L);
        syscall(SYS_exit_group, 0);
    }
    int status;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) != child)
        return UNASKED;
    return status == 0 ? YES : NO;
}

bool seccomp_trial_survives(long number) {
    static uint8_t answers[CALL_NUMBERS];
    if (number < 0 || number >= CALL_NUMBERS)
        return false;
    int saved_errno = errno;
    if (!answers[number])
        answers[number] = (uint8_t)(may_be_filtered() ? ask_child(number, NULL) : YES);
    errno = saved_errno;
    return answers[number] == YES;
}

bool seccomp_trial_survives_calls(void (*calls)(void)) {
    return !may_be_filtered() || ask_child(0, calls) == YES;
}

static bool may_call(long number) {
    if (seccomp_trial_survives(number))
        return true;
    errno = ENOSYS;
    return false;
}

/* These two stand in for libc's, so that they fail where they would kill. libunwind calls mincore
 * as it starts, which systemd's @system-service forbids, and does well without it. */

int mincore(void *start, size_t len, unsigned char *vec) {
    return may_call(SYS_mincore) ? (int)syscall(SYS_mincore, start, len, vec) : -1;
}

ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                         const struct iovec *rvec, unsigned long riovcnt, unsigned long flags) {
    return may_call(SYS_process_vm_readv)
               ? syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags)
               : -1;
}
