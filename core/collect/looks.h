/* Decides when to look at which thread. One that keeps changing is looked at in every round, at the
 * sampling rate; the longer it stays the same, the less often, down to not at all while the
 * process's CPU clock shows that it has not run. */
#pragma once

#include "core/collect/process.h"

/* Does the round that is due, and sets the time of the next. */
void looks_round(struct sampler *sampler);
/* Brings all of a process's threads up to now, for a tick. Returns whether the process has run. */
bool looks_catch_up(struct process *process);
/* For a thread that is known to have run. */
void looks_rouse(struct process *process, struct thread *thread);
/* Once a tick: spaces the looks out, or closer again, to keep within their budget. */
void looks_pace(struct sampler *sampler, int64_t elapsed);
