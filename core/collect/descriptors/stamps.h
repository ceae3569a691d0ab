/* Follows the probes' opener table, which says who opened each descriptor and when a number has
 * been closed or reused, without a system call. */
#pragma once

#include "core/collect/descriptors/state.h"

/* For an EVENT_OPEN. */
void stamps_take_event(struct process *process, uint64_t fd, uint64_t stamp, struct task task,
                       stack_id stack);
/* Brings the open set up to date with the table, or with one stamp. True if that one changed. */
void stamps_read_all(struct process *process);
bool stamps_read(struct process *process, int fd);
/* These two go by its stamp as last read. */
bool stamps_is_of_probes(const struct process *process, int fd);
struct opener stamps_opener(struct process *process, int fd);
/* Gives the probes their budget for the time that has passed. */
void stamps_refill(struct process *process);
