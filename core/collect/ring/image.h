/* A ring from the join that brings it to the exec or end that drops it. */
#pragma once

#include "core/collect/ring/state.h"

/* `fd` is -1 where the probes have no ring. It is not kept. */
void ring_image_open(struct process *process, const struct greeting *greeting, int fd);
/* Counts what the probes dropped or we skipped, and removes from the heap what was freed unseen. */
void ring_image_count_losses(struct process *process);
/* Once a tick. Levels, such as the heap's size, are left out for a process that has ended. */
void ring_image_add_readings(struct process *process, int64_t elapsed, bool has_levels);
/* Whether any heap block, mapping or custom key is live. */
bool ring_image_holds_anything(const struct process *process);
/* Unmaps the ring without reading more of it, and releases all that is live. */
void ring_image_close(struct process *process);
