/* Turns what a process's probes wrote into counts. */
#pragma once

#include "core/collect/process.h"

/* With `is_final`, does not wait for half-written records. */
void events_drain(struct process *process, bool is_final);
/* Adds what the probes dropped, or we skipped, to the process's counts, and repairs the heap. */
void events_count_losses(struct process *process);
