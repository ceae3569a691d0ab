/* Every turn and span that has ended since the start, for counters that never fall. */
#pragma once

#include "core/analysis/turn_histogram.h"
#include "core/model/model.h"

struct span_total {
    name_id name;
    struct turn_histogram histogram;
};

struct turn_totals {
    struct turn_histogram turns;
    ARRAY(struct span_total) spans;
    int64_t longest_running_ns; /* At the end of history. Unproven turns are left out. */
};

/* A `pid` of 0 is all processes. */
void turn_totals_add_up(struct turn_totals *totals, const struct model *model, int32_t pid);
void turn_totals_free(struct turn_totals *totals);
