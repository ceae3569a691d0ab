/* Finds the process at the other end of a pipe, a Unix socket or a file lock.
 *
 * The kernel has no index for that, so it takes a search of other processes' descriptors. The
 * likely places come first. After them comes a sweep of every process that may be read, a part at
 * a time as the budget allows, which notes all the pipes and sockets that it passes. */
#pragma once

#include "core/collect/targets/fd_files.h"
#include "core/collect/targets/lookup.h"

enum holder_role { HOLDS_SOCKET, HOLDS_READ_END, HOLDS_WRITE_END, HOLDS_LOCK };

struct wanted_holder {
    const char *link; /* What the holder's descriptor links to. */
    enum holder_role role;
    const char *lock; /* For HOLDS_LOCK: the lock's file and range, as /proc/locks spells them. */
    int own_fd;       /* The asker's end. */
    pid_t suspect;    /* A process to try first, or 0. */
};

struct holder {
    pid_t pid; /* 0 where none was found. */
    char name[PROCESS_NAME_BYTES];
    bool is_descendant; /* Of the process that asked. */
};

struct holder_search {
    pid_t pid; /* With `fd`, where it was last found. */
    int fd;
    pid_t judged_pid, judged_for; /* Whether the first descends from the second: */
    bool is_descendant;
    char name[PROCESS_NAME_BYTES];
    int64_t began_at, checked_at;
    int64_t missed_at; /* When the likely places last lacked it. */
};

struct holders {
    ARRAY(struct holder_search) searches;
    struct map positions;
    struct map wanted_paths; /* A sweep notes only those paths that have been asked about. */
    struct map sightings;    /* The pid and descriptor of each holder that a sweep has passed. */
    pids unswept;
    int64_t sweep_began_at, swept_since; /* The latter: when the last whole sweep began. */
};

struct holder holders_find(struct holders *holders, struct lookup *lookup,
                           const struct wanted_holder *wanted);
void holders_free(struct holders *holders);
