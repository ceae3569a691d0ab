#include "core/collect/proc/thread_limits.h"

#include "core/base/file.h"
#include "core/collect/kernel/cgroup.h"
#include "core/collect/kernel/proc_files.h"

#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

#define READ_PAUSE (5 * SECOND)

enum {
    FEW_STACKS = 8,
    MAPPINGS_A_STACK = 2, /* With its guard. */
    /* Counting a user's threads takes a call for each process of the machine, so it waits until
     * this one has this part of the limit. */
    NEAR_DIVISOR = 4,
};

/* The first after the label; 0 for "unlimited". */
static int64_t number_after(struct buffer *text, const char *label) {
    const char *at = strstr(buffer_text(text), label);
    return at ? strtoll(at + strlen(label), NULL, 10) : 0;
}

/* A process's task folder has two links, and one for each thread. */
static int64_t threads_of_user(uid_t user) {
    int64_t threads = 0;
    DIR *folder = opendir("/proc");
    if (!folder)
        return 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char path[sizeof entry->d_name + sizeof "/task"];
        struct stat tasks;
        snprintf(path, sizeof path, "%s/task", entry->d_name);
        if (isdigit((unsigned char)*path) && fstatat(dirfd(folder), path, &tasks, 0) == 0 &&
            tasks.st_uid == user)
            threads += (int64_t)tasks.st_nlink - 2;
    }
    closedir(folder);
    return threads;
}

/* RLIMIT_NPROC is on all of the user's threads together, and does not bind root. */
static int64_t user_limit(struct buffer *rlimits, struct buffer *status, int64_t threads) {
    uid_t user = (uid_t)number_after(status, "\nUid:");
    int64_t limit = user ? number_after(rlimits, "\nMax processes") : 0;
    if (!limit || threads < limit / NEAR_DIVISOR)
        return limit;
    return MAX(limit - MAX(threads_of_user(user) - threads, 0), threads);
}

static int64_t cgroup_limit(pid_t task, int64_t threads) {
    struct buffer membership = {0}, mounts = {0};
    struct cgroup group = {0};
    if (proc_read_file(task, "cgroup", &membership) &&
        file_read_all("/proc/self/mountinfo", &mounts, SIZE_MAX))
        cgroup_find(&group, "pids", buffer_text(&membership), buffer_text(&mounts));
    int64_t room = cgroup_read_task_room(&group);
    array_free(&group.path);
    array_free(&membership);
    array_free(&mounts);
    return room < 0 ? 0 : threads + room;
}

/* A new stack is as large as RLIMIT_STACK, unless those so far cannot have been. */
static int64_t address_space_limit(struct buffer *rlimits, struct buffer *status, int64_t stacks) {
    int64_t limit = number_after(rlimits, "\nMax address space");
    int64_t used = number_after(status, "\nVmSize:") * 1024;
    int64_t usual = number_after(rlimits, "\nMax stack size") ?: INT64_MAX;
    if (!limit || used < stacks)
        return 0;
    return stacks + MAX(limit - used, 0) / MIN(usual, used / stacks);
}

static int64_t mappings_limit(void) {
    struct buffer text = {0};
    int64_t limit =
        file_read_all("/proc/sys/vm/max_map_count", &text, 64) ? number_after(&text, "") : 0;
    array_free(&text);
    return limit / MAPPINGS_A_STACK;
}

static void lower(struct thread_limits *limits, enum thread_limit cause, int64_t threads) {
    if (threads > 0 && (!limits->threads || threads < limits->threads)) {
        limits->threads = threads;
        limits->cause = cause;
    }
}

void thread_limits_update(struct thread_limits *limits, const struct process *process,
                          int64_t threads, int64_t ended_stacks) {
    int64_t now = process->session->now, stacks = threads + ended_stacks;
    if (stacks <= FEW_STACKS || (limits->read_at && now - limits->read_at < READ_PAUSE))
        return;
    struct buffer rlimits = {0}, status = {0};
    pid_t task = process->code.tid;
    limits->read_at = now;
    if (proc_read_file(task, "limits", &rlimits) && proc_read_file(task, "status", &status)) {
        /* Another look, so that the count is of the same moment as the rest. */
        threads = number_after(&status, "\nThreads:");
        *limits = (struct thread_limits){.read_at = now};
        lower(limits, THREAD_LIMIT_MAPPINGS, mappings_limit());
        lower(limits, THREAD_LIMIT_ADDRESS_SPACE, address_space_limit(&rlimits, &status, stacks));
        limits->stacks = limits->threads;
        lower(limits, THREAD_LIMIT_THREADS_MAX, proc_kernel_setting("threads-max", 0));
        lower(limits, THREAD_LIMIT_PID_MAX, proc_kernel_setting("pid_max", 0));
        lower(limits, THREAD_LIMIT_USER, user_limit(&rlimits, &status, threads));
        lower(limits, THREAD_LIMIT_CGROUP, cgroup_limit(task, threads));
    }
    array_free(&rlimits);
    array_free(&status);
}
