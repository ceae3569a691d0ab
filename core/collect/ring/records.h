/* Turns the records that a process's probes wrote into samples. */
#pragma once

#include "core/collect/ring/state.h"

/* With `is_final`, does not wait for half-written records. Returns the bytes read. */
int64_t ring_records_drain(struct process *process, bool is_final);
