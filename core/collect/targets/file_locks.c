#include "core/collect/targets/file_locks.h"

#include "core/base/file.h"

#include <stdio.h>

struct lock_line {
    bool is_waiter;
    uint64_t inode;
    struct blocking_lock lock;
};

/* "1: FLOCK ADVISORY WRITE 7 fe:00:12 0 EOF". A waiter follows its lock, with "->" after "1:". */
static bool parse_line(const char *text, size_t size, struct lock_line *line) {
    char copy[256], kind[16], pid[16];
    int range = 0;
    snprintf(copy, sizeof copy, "%.*s", (int)MIN(size, sizeof copy), text);
    const char *arrow = strstr(copy, "->"), *colon = strchr(copy, ':');
    const char *at = arrow ? arrow + 2 : colon ? colon + 1 : "";
    if (sscanf(at, "%15s %*s %*s %15s %n", kind, pid, &range) != 2 || !range)
        return false;
    const char *inode = strrchr(at + range, ':');
    *line = (struct lock_line){
        .is_waiter = arrow,
        .inode = inode ? strtoull(inode + 1, NULL, 10) : 0,
        .lock = {(pid_t)strtol(pid, NULL, 10), strcmp(kind, "POSIX") != 0},
    };
    snprintf(line->lock.range, sizeof line->lock.range, "%s", at + range);
    return true;
}

bool file_locks_parse(const char *text, pid_t waiter, uint64_t inode, struct blocking_lock *lock) {
    bool has_lock = false;
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        struct lock_line line;
        if (!parse_line(text, (size_t)(end - text), &line))
            continue;
        bool is_ours = line.lock.taken_by == waiter || (line.lock.taken_by == -1 && inode);
        if (!line.is_waiter)
            *lock = line.lock;
        else if (has_lock && is_ours && (!inode || inode == line.inode))
            return true;
        has_lock |= !line.is_waiter;
    }
    return false;
}

/* A read briefly stops all locking of files on the machine, and may wait some milliseconds for the
 * right to. So there is one in a tick at most. */
bool file_locks_find(struct file_locks *locks, struct lookup *lookup, uint64_t inode,
                     struct blocking_lock *lock) {
    int64_t now = clock_now();
    bool is_due = now - locks->read_at >= TICK_INTERVAL;
    if (is_due && !lookup_may_spend(lookup, &lookup->budgets->tables))
        return false;
    if (is_due) {
        int64_t began = budget_clock();
        locks->read_at = now;
        file_read_all("/proc/locks", &locks->text, SIZE_MAX);
        budget_charge(&lookup->budgets->tables, began);
    }
    bool is_found =
        file_locks_parse(buffer_text(&locks->text), lookup->process->proc_pid, inode, lock);
    if (!is_found && !is_due)
        lookup->waiting_for = &lookup->budgets->tables;
    return is_found;
}
