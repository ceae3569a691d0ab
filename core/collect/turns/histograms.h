/* Reads the histograms in a process's turn area. */
#pragma once

#include "core/collect/turns/state.h"

/* Adds to the batch what has been counted since the last call. */
void turn_histograms_read(struct process *process);
