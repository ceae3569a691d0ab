#include "core/collect/kernel/proc_files.h"

#include "core/base/file.h"
#include "core/base/numbers.h"
#include "core/collect/kernel/descriptor_budget.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

static size_t kept_open;

void proc_close(struct task_files *files, bool keeps_schedstat) {
    for (size_t file = keeps_schedstat ? TASK_SCHEDSTAT + 1 : 0; file < TASK_FILE_COUNT; file++)
        if (files->fds[file]) {
            close(files->fds[file] - 1);
            files->fds[file] = 0;
            kept_open--;
        }
}

/* Returns the length, or 0 on failure. */
static size_t read_text(struct task_files *files, enum task_file file, char *text, size_t size) {
    static const char *const names[] = {"schedstat", "syscall", "stat",
                                        "status",    "wchan",   "cmdline"};
    int fd = files->fds[file] - 1;
    if (fd < 0) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", files->pid, files->tid, names[file]);
        if ((fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
            return 0;
        if (kept_open < descriptor_budget()->kept_proc_files && !files->is_transient) {
            kept_open++;
            files->fds[file] = fd + 1;
        }
    }
    ssize_t got = pread(fd, text, size - 1, 0);
    int cause = errno;
    if (!files->fds[file])
        close(fd);
    text[MAX(got, 0)] = '\0';
    errno = got < 0 ? cause : ESRCH;
    return (size_t)MAX(got, 0);
}

/* For a kernel without schedstat. It is coarser, and lacks the time waited for a CPU. */
static bool estimate_schedule(struct task_files *files, struct schedule *schedule) {
    struct task_stat stat;
    struct task_status status;
    if (!proc_read_stat(files, &stat) || !proc_read_status(files, &status))
        return false;
    *schedule = (struct schedule){.run_ns = stat.cpu_ticks * (1000000000 / sysconf(_SC_CLK_TCK)),
                                  .slices = status.voluntary_switches + status.forced_switches +
                                            (stat.state == 'R')};
    return true;
}

bool proc_read_schedule(struct task_files *files, struct schedule *schedule) {
    char text[96], *at = text;
    /* A kernel that has the file but keeps no counts gives zeroes. */
    if (!read_text(files, TASK_SCHEDSTAT, text, sizeof text) || strcmp(text, "0 0 0\n") == 0)
        return estimate_schedule(files, schedule);
    schedule->run_ns = strtoll(at, &at, 10);
    schedule->delay_ns = strtoll(at, &at, 10);
    schedule->slices = strtoll(at, &at, 10);
    return true;
}

bool proc_read_call(struct task_files *files, struct blocked_call *call) {
    char text[256], *at = text;
    if (!read_text(files, TASK_SYSCALL, text, sizeof text))
        return false;
    *call = (struct blocked_call){.is_running = text[0] == 'r', .number = strtol(at, &at, 10)};
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return true;
}

bool proc_read_stat(struct task_files *files, struct task_stat *stat) {
    enum {
        PARENT = 4,
        FLAGS = 9,
        MINOR_FAULTS = 10,
        MAJOR_FAULTS = 12,
        USER_TIME = 14,
        SYSTEM_TIME = 15,
        EXIT_STATUS = 52
    };
    enum { PF_FORKNOEXEC = 0x40 };
    char text[1024];
    if (!read_text(files, TASK_STAT, text, sizeof text))
        return false;
    /* The name may hold anything, parentheses too. */
    char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (!name || !at || strnlen(at, 4) < 4)
        return false;
    *stat = (struct task_stat){.state = at[2]};
    memcpy(stat->name, name + 1, MIN((size_t)(at - name - 1), sizeof stat->name - 1));
    at += 3;
    for (int field = PARENT; field <= (stat->state == 'Z' ? EXIT_STATUS : SYSTEM_TIME); field++) {
        int64_t value = (int64_t)strtoull(at, &at, 10);
        if (field == PARENT)
            stat->parent = (pid_t)value;
        else if (field == FLAGS)
            stat->is_fork = value & PF_FORKNOEXEC;
        else if (field == MINOR_FAULTS || field == MAJOR_FAULTS)
            stat->faults += value;
        else if (field == USER_TIME || field == SYSTEM_TIME)
            stat->cpu_ticks += value;
        else if (field == EXIT_STATUS)
            stat->exit_status = (int)value;
    }
    return true;
}

/* The last number on the line that starts with `label`. */
static int64_t field_of(const char *text, const char *label) {
    char *at = strstr(text, label);
    int64_t value = 0;
    for (at = at ? at + strlen(label) : NULL; at && *at == '\t';)
        value = strtoll(at + 1, &at, 10);
    return value;
}

bool proc_read_status(struct task_files *files, struct task_status *status) {
    char text[8192];
    if (!read_text(files, TASK_STATUS, text, sizeof text))
        return false;
    *status = (struct task_status){
        .rss = field_of(text, "\nVmRSS:") * 1024,
        .rss_anonymous = field_of(text, "\nRssAnon:") * 1024,
        .rss_file = field_of(text, "\nRssFile:") * 1024,
        .hugetlb = field_of(text, "\nHugetlbPages:") * 1024,
        .swap = field_of(text, "\nVmSwap:") * 1024,
        .page_tables = field_of(text, "\nVmPTE:") * 1024,
        .virtual_size = field_of(text, "\nVmSize:") * 1024,
        .threads = field_of(text, "\nThreads:"),
        .voluntary_switches = field_of(text, "\nvoluntary_ctxt_switches:"),
        .forced_switches = field_of(text, "\nnonvoluntary_ctxt_switches:"),
        .own_tid = (pid_t)field_of(text, "\nNSpid:") ?: files->tid,
        .group = (pid_t)field_of(text, "\nTgid:"),
    };
    return true;
}

bool proc_read_stat_of(pid_t pid, pid_t tid, struct task_stat *stat) {
    return proc_read_stat(&(struct task_files){pid, tid, .is_transient = true}, stat);
}

bool proc_read_status_of(pid_t pid, pid_t tid, struct task_status *status) {
    return proc_read_status(&(struct task_files){pid, tid, .is_transient = true}, status);
}

bool proc_read_wait_channel(struct task_files *files, char *name, size_t size) {
    return read_text(files, TASK_WCHAN, name, size);
}

size_t proc_read_command_line(struct task_files *files, char *text, size_t size) {
    return read_text(files, TASK_CMDLINE, text, size);
}

bool proc_read_file(pid_t pid, const char *name, struct buffer *text) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return file_read_all(path, text, SIZE_MAX);
}

int64_t proc_read_huge_pages(pid_t pid) {
    static const char *const labels[] = {"\nAnonHugePages:", "\nShmemPmdMapped:"};
    struct buffer text = {0};
    int64_t bytes = 0;
    bool is_read = proc_read_file(pid, "smaps_rollup", &text);
    for (size_t i = 0; is_read && i < COUNT_OF(labels); i++) {
        const char *line = strstr(buffer_text(&text), labels[i]);
        bytes += line ? strtoll(line + strlen(labels[i]), NULL, 10) * 1024 : 0;
    }
    array_free(&text);
    return bytes;
}

long proc_kernel_setting(const char *name, long otherwise) {
    char path[96];
    struct buffer text = {0};
    snprintf(path, sizeof path, "/proc/sys/kernel/%s", name);
    long value = file_read_all(path, &text, 64) ? strtol(text.items, NULL, 10) : otherwise;
    array_free(&text);
    return value;
}

ssize_t proc_read_memory(pid_t tid, uint64_t address, void *bytes, size_t size) {
    return process_vm_readv(tid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0);
}

void proc_list_threads(pid_t pid, pids *tids) {
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            array_push(tids, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

void proc_list_children(pid_t pid, pid_t tid, pids *children) {
    char path[64];
    struct buffer list = {0};
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, tid);
    char *at = file_read_all(path, &list, 1 << 20) ? list.items : "";
    for (long child; (child = strtol(at, &at, 10)) > 0;)
        array_push(children, (pid_t)child);
    array_free(&list);
}

pid_t proc_pid_of(int pidfd, pid_t pid) {
    static pid_t own;
    char path[48] = "";
    if (!own)
        own =
            readlink("/proc/self", path, sizeof path - 1) > 0 ? (pid_t)strtol(path, NULL, 10) : -1;
    if (own == getpid())
        return pid;
    struct buffer text = {0};
    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", pidfd);
    pid_t found = file_read_all(path, &text, 4096) ? (pid_t)field_of(text.items, "\nPid:") : 0;
    array_free(&text);
    return MAX(found, 0);
}
