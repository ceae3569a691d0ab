/* The cgroup's memory limit and CPU quota, as series under pid 0. Where the watched processes are
 * in several cgroups, it is that of the one which holds the most memory. */
#pragma once

#include "core/collect/kernel/cgroup.h"
#include "core/collect/state/session.h"

struct limits {
    struct buffer membership; /* The text of /proc/PID/cgroup. */
    struct cgroup memory_group, cpu_group;
    struct cgroup_memory memory;
    struct cgroup_cpu cpu;
    int64_t found_at, memory_read_at;
};

void limits_add_readings(struct session *session);
void limits_free(struct limits *limits);
