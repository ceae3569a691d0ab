/* Reads /proc/locks, which lists each file lock with those who wait for it. */
#pragma once

#include "core/collect/targets/lookup.h"

enum { LOCK_RANGE_BYTES = 96 };

struct file_locks {
    struct buffer text;
    int64_t read_at;
};

struct blocking_lock {
    pid_t taken_by;  /* -1 for an OFD lock. */
    bool is_by_file; /* An open file holds it, so it passes to children and outlives its taker. */
    char range[LOCK_RANGE_BYTES]; /* Its file, start and end: "fe:00:12 0 EOF". */
};

/* The lock that a process waits for. `inode` is the file's, or 0 where that is unknown. */
bool file_locks_find(struct file_locks *locks, struct lookup *lookup, uint64_t inode,
                     struct blocking_lock *lock);
/* The same, in a given text. */
bool file_locks_parse(const char *text, pid_t waiter, uint64_t inode, struct blocking_lock *lock);
