/* Reads the limits that a process's cgroup and its ancestors set, in version 2 or 1. */
#pragma once

#include "core/base/buffer.h"

#include <stdbool.h>

/* One controller's view of a cgroup. */
struct cgroup {
    struct buffer path;  /* Its folder; empty where that is not mounted. */
    size_t mount_length; /* The part of the path that is the highest ancestor in sight. */
    bool is_version_1;
};

/* `cgroups` is the text of the process's /proc/PID/cgroup, and `mounts` of our own mountinfo. The
 * kernel writes both relative to our cgroup namespace. */
void cgroup_find(struct cgroup *cgroup, const char *controller, const char *cgroups,
                 const char *mounts);

struct cgroup_memory {
    int64_t limit, used; /* All zero without a limit. */
    int64_t cache;       /* The part of `used` that is files' pages, which can be dropped. */
};

/* Of the level that has the least room left. */
struct cgroup_memory cgroup_read_memory(const struct cgroup *cgroup);

struct cgroup_cpu {
    int64_t quota;                                    /* Nanoseconds a second; 0 without one. */
    int64_t periods, throttled_periods, throttled_ns; /* Counters. */
};

/* The lowest quota, with the counters of all the levels that have one. */
struct cgroup_cpu cgroup_read_cpu(const struct cgroup *cgroup);

/* How many more threads and processes the fullest level admits; -1 without a limit. */
int64_t cgroup_read_task_room(const struct cgroup *cgroup);
