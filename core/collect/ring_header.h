/* The part of a ring that is not records: settings, meters, pauses and signs of life. */
#pragma once

#include "core/collect/process.h"

/* Writes the sampler's tuning into the ring. */
void ring_header_tune(struct process *process);
/* Makes the ring's settings the sampler's. */
void ring_header_take_tuning(struct process *process);
/* Once a tick: shows that we are alive, repairs a header that was scribbled on, and reads the rest.
 */
void ring_header_tend(struct process *process, uint32_t crowd);
/* Adds the process's gauges, counters and pauses to the period. */
void ring_header_read_meters(struct process *process, int64_t elapsed, bool has_levels);
/* TRACK_NONE for a profile that the process has not defined, or one past the limit. */
track_id ring_header_custom_track(struct process *process, size_t index);
/* Whether a child that it started a moment ago may yet join. */
bool ring_header_expects_children(struct process *process);
/* Lets a start that waits for perf events go on. */
void ring_header_say_sampled(struct process *process);
/* Lets an exit that waits for us go on. `complaint` may be empty. */
void ring_header_say_farewell(struct process *process, const char *complaint);
