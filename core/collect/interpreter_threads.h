/* Keeps up with an interpreter's lock, and with the names that it gives to threads. */
#pragma once

#include "core/collect/state/process.h"

/* Is called at every wake-up, and does as much as its budget allows. */
void interpreter_threads_review(struct process *process, bool is_tick);
