/* The processes of our control group, under the unified hierarchy. Not for signal handlers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of all but the caller. */
struct group_census {
    unsigned others, collectors, busy_hosts, busy_helpers; /* The helpers are proftop's. */
    /* Keepers whose parent has left the group or is the calling launcher, and the collector of one
     * of them. */
    unsigned stray_keepers;
    int32_t stray_collector;
};

/* The launcher never counts as busy: it may only be watching the others. */
bool control_group_count(const char *group, int32_t launcher, struct group_census *census);
/* Makes a group below it, and returns the file by which to move there; NULL where we may not. */
const char *control_group_make_annex(const char *group);
