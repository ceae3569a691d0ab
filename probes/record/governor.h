/* Keeps one kind of event within a budget of the collector's time, by lowering its sampling rate
 * (thinning), for the heaviest call sites first. Each event carries the rate that it was kept at,
 * which depends only on earlier events, so thinning adds noise but no bias. Races between threads
 * only make the budget less exact. Safe in a signal handler. */
#pragma once

#include "probes/base/state.h"

enum { GOVERNOR_CHAIN_DIVISOR = 200 };
enum { GOVERNOR_ROWS = 4, GOVERNOR_COLUMNS = 2048 };

/* A count-min sketch of each site's recent events, kept or not. Untouched until a storm. */
struct site_loads {
    _Atomic float counters[GOVERNOR_ROWS][GOVERNOR_COLUMNS];
};

struct governor {
    struct site_loads *const loads;
    const uint32_t chain_divisor; /* Copying interpreted frames gets this fraction of the time. */
    _Atomic int64_t paid_until;   /* A token bucket: the budget is spent up to this time. */
    _Atomic int64_t changed_at;
    _Atomic uint32_t thinning;   /* Of the heaviest sites. */
    _Atomic uint32_t strictness; /* The higher, the lighter a site must be to be exempt. */
    _Atomic int32_t balance;     /* Recent events from exempt sites, less those from the others. */
    _Atomic uint32_t counted;
    _Atomic float total_load;
};

struct governor_decision {
    uint32_t thinning; /* Divide the sampling rate by 2 to this power. */
    bool is_in_storm, is_exempt;
    _Atomic float *counters[GOVERNOR_ROWS];
};

/* `frame` is as for site_key. `variant` tells apart the events of one place. */
struct governor_decision governor_decide(struct governor *governor, int64_t now, const void *frame,
                                         uint32_t variant);
/* Counts an event that was kept, stands for `weight` events, and took `bytes` of the ring. */
void governor_charge(struct governor *governor, const struct governor_decision *decision,
                     int64_t now, double weight, size_t bytes);
