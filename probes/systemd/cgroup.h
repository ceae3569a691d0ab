/* The processes of our control group, under the unified hierarchy. Not for signal handlers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Counts of the processes in the group, apart from the caller. */
struct cgroup_counts {
    unsigned others, collectors, busy_hosts, busy_helpers; /* The helpers are proftop's. */
    /* Keepers whose parent has left the group, or is the launcher and about to; and the collector
     * of one of them. */
    unsigned orphaned_keepers;
    int32_t orphaned_collector;
};

/* The launcher never counts as busy: it may only be watching the others. */
bool cgroup_count(const char *group, int32_t launcher, struct cgroup_counts *counts);
/* Makes a group below it, and returns the file by which to move there; NULL where we may not. */
const char *cgroup_make_subgroup(const char *group);
