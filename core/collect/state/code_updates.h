/* Keeps a process's code map up to date. An epoch is the count of dlclose calls in its ring. */
#pragma once

#include "core/collect/state/process.h"

/* Sets up the map for a new image. */
void code_updates_begin(struct process *process);
/* The epoch for a stack that is being copied now. */
uint32_t code_updates_epoch(struct process *process);
/* Opens the files of a new image, before they can be deleted or replaced. */
void code_updates_open_all(struct process *process);
