/* The turns of a thread whose loop the probes do not see. Polls show only a long one: the thread
 * was away from the wait that it is usually found in, and cannot have waited there in between. */
#pragma once

#include "core/collect/turns/state.h"

/* After each poll, before the thread's time is brought up to it. Returns its place. */
struct turn_place turn_estimates_observe(struct thread *thread, const struct observation *seen,
                                         int64_t now);
/* The place of a CPU sample taken at `time`. */
struct turn_place turn_estimates_place(const struct thread *thread, int64_t time);
/* False unless it has been away for long. */
bool turn_estimates_running(const struct thread *thread, int64_t now, struct interval *interval);
bool turn_estimates_has_loop(const struct thread *thread);
