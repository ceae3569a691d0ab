/* Keeps one kind of event within a budget of the collector's time, by saying how much to thin it.
 * The heaviest sites are thinned first. Every event carries the rate that it was kept at, which
 * depends on earlier events alone, so thinning brings noise but no bias. Races between threads only
 * blur the budget. Safe in a signal handler. */
#pragma once

#include "probes/state.h"

enum { GOVERNOR_ROWS = 4, GOVERNOR_COLUMNS = 2048 };

/* How many events each site has had of late, kept or not. A site has one counter in each row, and
 * the least of them is the least swollen by other sites. Untouched until there is a storm. */
struct site_loads {
    _Atomic float counters[GOVERNOR_ROWS][GOVERNOR_COLUMNS];
};

struct governor {
    _Atomic int64_t paid_until, changed_at;
    _Atomic uint32_t thinning;   /* Of the heaviest sites. */
    _Atomic uint32_t strictness; /* The higher, the lighter a site must be to be spared. */
    _Atomic int32_t balance;     /* Recent events from spared sites, less those from the others. */
    _Atomic uint32_t counted;
    _Atomic float total_load;
};

/* What a governor says of one event. */
struct ruling {
    uint32_t thinning; /* Keep it at a rate that is 2 to the power of this thinner. */
    bool is_in_storm, is_spared;
    _Atomic float *counters[GOVERNOR_ROWS];
};

/* `frame` is as for site_key. `variant` tells apart the events of one place. */
struct ruling governor_rule(struct governor *governor, struct site_loads *loads, int64_t now,
                            const void *frame, uint32_t variant);
/* Counts an event that was kept, stands for `weight` events, and took `bytes` of the ring. */
void governor_charge(struct governor *governor, struct site_loads *loads,
                     const struct ruling *ruling, int64_t now, double weight, size_t bytes);
