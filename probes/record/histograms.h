/* Counts the length of a turn or span in the shared memory. Safe in a signal handler. */
#pragma once

#include "probes/base/state.h"

/* `thread` is the caller's own place in the area, and `name` the span's tag, or 0 for a turn. */
void histograms_add(struct turn_area *area, unsigned thread, unsigned name, int64_t nanoseconds);
