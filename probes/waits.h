/* Times waits, and samples them for the block and mutex profiles. Nothing here locks or allocates.
 */
#pragma once

#include "probes/state.h"

/* Returns the time, or 0 with the probe off. */
static inline int64_t waits_begin(void) {
    return state_probe_is_on(PROBE_LOCKS) ? kernel_now() : 0;
}

/* Ends a wait for anything but a lock. `began` comes from waits_begin. */
void waits_end(const void *object, int64_t began);
void waits_record(enum event_type type, uint16_t flags, const void *object, int64_t nanoseconds,
                  int64_t now);

/* Before a mutex is released: charges its holder for the time that others waited. In locks.c. */
void locks_releasing(const void *lock);
