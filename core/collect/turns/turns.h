/* Follows turns and spans: tells the sources where in its work a thread was, and the sink which
 * turns have ended and which are running. */
#pragma once

#include "core/collect/turns/state.h"
#include "core/unwind/stack_memory.h"

/* Read it before a poll looks at the thread, and pass it on with what the poll found. */
uint64_t turns_read_mark(struct process *process, struct thread *thread);
/* Adds the thread's place and tags to an observation. */
void turns_observe(struct process *process, struct thread *thread, uint64_t mark,
                   struct observation *seen, int64_t now);
/* A poll found that the thread has not run. */
void turns_observe_still(struct process *process, struct thread *thread, int64_t now);
/* For a perf event's sample, which has this copy of the stack, perhaps empty. */
struct thread_context turns_context_of_sample(struct process *process, struct thread *thread,
                                              const struct stack_memory *memory, int64_t time);

/* A long turn or span that the probes have reported, with `began` on the process's clock. */
void turns_note_end(struct process *process, struct thread *thread, struct interval interval);
/* Once a tick, before the ring is read for the last time: notes what is running. */
void turns_note_running(struct process *process);
/* Once a tick, while its threads are still there: the histograms, readings and notices. */
void turns_add_counts(struct process *process);

/* When the process's turns should next be looked at; INT64_MAX while it has none. */
int64_t turns_next_look(struct process *process);
bool turns_look_is_due(struct process *process);
typedef void turns_poll(struct process *process, struct thread *thread);
/* Calls `poll` for each thread that is in a turn so long that its stack is wanted. */
void turns_look(struct process *process, turns_poll *poll);
