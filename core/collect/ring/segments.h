/* The sizes of System V segments, which the probes do not know. */
#pragma once

#include "core/collect/state/process.h"

/* Where the segment that is attached at `start` ends; `start` itself where it has gone again. */
uint64_t segments_find_limit(struct process *process, uint64_t start);
