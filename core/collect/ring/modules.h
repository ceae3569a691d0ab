/* Adds the libraries that the probes list to the code map. */
#pragma once

#include "core/collect/ring/state.h"

void ring_modules_take(struct process *process, const struct ring_record *record);
/* Adds those of `epoch` whose records have not been reached yet. Returns whether there were any. */
bool ring_modules_read_ahead(struct process *process, uint32_t epoch, bool from_tail);
