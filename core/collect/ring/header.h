/* The part of a ring that is not records: settings, meters, pauses and handshakes. */
#pragma once

#include "core/collect/ring/state.h"

/* Copies the session's settings into the ring; and the other way. */
void ring_header_write_settings(struct process *process);
/* Tells the probes how to copy the frames of the interpreter that has been found, if any. */
void ring_header_write_chain_orders(struct process *process);
void ring_header_read_settings(struct process *process);
/* Once a tick: shows that we are alive, repairs an overwritten header, and reads the rest. */
void ring_header_tick(struct process *process, uint32_t storm_count);
/* Adds the process's gauges, counters and pauses to the batch. */
void ring_header_read_meters(struct process *process, int64_t elapsed, bool has_levels);
/* TRACK_NONE for a profile that the process has not defined, or one past the limit. */
track_id ring_header_custom_track(struct process *process, size_t index);

/* Threads share the slots that pause their timers, so another may have this one's. */
bool ring_header_can_pause_timer(const struct process *process, const struct thread *thread);
void ring_header_pause_timer(struct process *process, const struct thread *thread);
void ring_header_resume_timer(struct process *process, const struct thread *thread);

void ring_header_tell_interpreter_lock(struct process *process,
                                       const struct interpreter_lock *lock);

/* Lets a start that waits for perf events go on. */
void ring_header_ack_start(struct process *process);
/* Sets whether the process is to wait for us at exit. */
void ring_header_hold_exit(struct process *process, bool holds);
/* Lets an exit that waits for us go on. `complaint` may be empty. */
void ring_header_ack_exit(struct process *process, const char *complaint);
