/* Keeps a process's open descriptors, their targets, their count and their limit up to date, at a
 * cost that does not grow with their number. */
#pragma once

#include "core/collect/descriptors/state.h"

/* At each tick, and when a process waits for us at its exit. */
void inventory_update(struct process *process);
void inventory_add_readings(struct process *process);
/* While the old image's ring is still there. */
void inventory_before_exec(struct process *process);
/* The CPU time that this tick's updates took. It has a budget of its own. */
int64_t inventory_spent_in_tick(const struct session *session);
bool inventory_knows_any_stack(const struct process *process);
void inventory_free_process(struct process *process);
void inventory_free(struct descriptors *descriptors);
