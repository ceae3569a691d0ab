/* Times waits, and samples them for the block and mutex profiles. Safe in a signal handler. */
#pragma once

#include "probes/base/state.h"

/* Returns the time, or 0 with the probe off. */
static inline int64_t waits_begin(void) {
    return state_probe_is_on(PROBE_LOCKS) ? kernel_now() : 0;
}

/* The same for a wait whose target is to be named, even if the wait never ends. */
int64_t waits_begin_on(const void *object);

/* `began` comes from waits_begin. `flags` say what `object` is; with none, it is not named. */
void waits_end(uint16_t flags, const void *object, int64_t began);
void waits_record(enum event_type type, uint16_t flags, const void *object, int64_t nanoseconds,
                  int64_t now);

/* Times a call. A cancellation may unwind through this, which holds nothing. */
#define TIMED(object, call)            \
    ({                                 \
        int64_t began = waits_begin(); \
        int result = (call);           \
        waits_end(0, object, began);   \
        result;                        \
    })
