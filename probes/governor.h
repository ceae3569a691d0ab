/* Keeps one kind of event within a budget of the collector's time, by saying how much to thin it.
 * Every event carries the rate that it was kept at, so thinning brings noise but no bias. Races
 * between threads only blur the budget. Safe in a signal handler. */
#pragma once

#include "probes/state.h"

struct governor {
    _Atomic int64_t paid_until, changed_at;
    _Atomic uint32_t thinning;
};

/* Keep one event in 2 to the power of the result. */
uint32_t governor_thinning(struct governor *governor, int64_t now);
/* Counts an event that took `bytes` of the ring. */
void governor_charge(struct governor *governor, int64_t now, size_t bytes);
