/* What is kept on descriptors, for the session and for each process. */
#pragma once

#include "core/collect/descriptors/sites.h"
#include "core/collect/descriptors/target_names.h"

struct descriptors {
    struct sites sites;
    struct target_names names;
    int64_t tick_began, spent_in_tick;
};

struct descriptors_process {
    struct open_set open;
    ARRAY(uint64_t) stamps; /* The opener table, as it was last read. */
    int64_t count, most, limit;
    bool needs_listing, is_hidden;
    size_t next_look, next_review; /* Positions in the open set. */
    /* The CPU time that may go to what has changed, and to looking again at what has not. */
    int64_t for_changes, for_reviews;
    int64_t cpu_clock, updated_at, limit_read_at, refilled_at;
};
