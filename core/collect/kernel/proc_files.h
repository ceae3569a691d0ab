/* Reads /proc. Ids are as /proc numbers them. A function returns false, with errno set, where the
 * thread has gone or may not be looked at. */
#pragma once

#include "core/base/buffer.h"
#include "probes/protocol/processor.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum task_file {
    TASK_SCHEDSTAT,
    TASK_SYSCALL,
    TASK_STAT,
    TASK_STATUS,
    TASK_WCHAN,
    TASK_CMDLINE,
    TASK_FILE_COUNT
};

/* A thread's files. They are kept open, which makes a read three times cheaper, for as long as
 * descriptors are plentiful. */
struct task_files {
    pid_t pid, tid;
    int fds[TASK_FILE_COUNT]; /* One more than the descriptor; 0 while closed. */
    bool is_transient;        /* Keep none open. */
};

/* With `keeps_schedstat`, for a thread that is likely to sleep on. */
void proc_close(struct task_files *files, bool keeps_schedstat);

struct schedule {
    int64_t run_ns, delay_ns, slices; /* On a CPU, waiting for one, and times put on one. */
};

bool proc_read_schedule(struct task_files *files, struct schedule *schedule);

struct blocked_call {
    bool is_running;
    long number; /* -1 outside any system call, as in a page fault. */
    uint64_t arguments[6], sp, pc;
};

bool proc_read_call(struct task_files *files, struct blocked_call *call);

struct task_stat {
    char name[16], state;
    pid_t parent;
    bool is_fork; /* It has made no exec since. */
    int64_t faults, cpu_ticks;
    int exit_status; /* As wait gives it, for a zombie. */
};

bool proc_read_stat(struct task_files *files, struct task_stat *stat);

struct task_status {
    int64_t rss, rss_anonymous, rss_file, threads, voluntary_switches, forced_switches;
    int64_t hugetlb, swap, page_tables, virtual_size;
    pid_t own_tid; /* In the thread's own pid namespace. */
    pid_t group;
};

static inline int64_t task_status_private_memory(const struct task_status *status) {
    return status->rss_anonymous + status->swap;
}

bool proc_read_status(struct task_files *files, struct task_status *status);
/* The same two for a thread whose files are not kept open. */
bool proc_read_stat_of(pid_t pid, pid_t tid, struct task_stat *stat);
bool proc_read_status_of(pid_t pid, pid_t tid, struct task_status *status);
/* The kernel function that a thread sleeps in. */
bool proc_read_wait_channel(struct task_files *files, char *name, size_t size);

/* The start of the arguments, each with its NUL. Returns their size; 0 on failure. */
size_t proc_read_command_line(struct task_files *files, char *text, size_t size);

/* The whole of /proc/PID/NAME. */
bool proc_read_file(pid_t pid, const char *name, struct buffer *text);
/* Its transparent huge pages, in bytes. The kernel walks all of its page tables for this. */
int64_t proc_read_huge_pages(pid_t pid);
/* The number in a file under /proc/sys/kernel, or `otherwise`. */
long proc_kernel_setting(const char *name, long otherwise);
/* Takes the id that our system calls use. Stops at the first page that is not mapped. */
ssize_t proc_read_memory(pid_t tid, uint64_t address, void *bytes, size_t size);

typedef ARRAY(pid_t) pids;

void proc_list_threads(pid_t pid, pids *tids);
void proc_list_children(pid_t pid, pid_t tid, pids *children);
/* What /proc calls the process of a pidfd, where /proc belongs to an outer pid namespace. */
pid_t proc_pid_of(int pidfd, pid_t pid);
