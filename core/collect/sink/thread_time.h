/* Takes what the sources learn of a thread, and turns it into samples of time on and off a CPU. */
#pragma once

#include "core/collect/sink/accounts.h"

void thread_time_begin(struct process *process, struct thread *thread, int64_t born,
                       int64_t cpu_clock);
/* Forgets the stacks of the program before. */
void thread_time_exec(struct thread *thread);
void thread_time_free(struct thread *thread);

/* Credits a CPU sample taken at `cpu_clock`. */
void thread_time_sample(struct process *process, struct thread *thread, stack_id stack,
                        struct thread_context context, int64_t cpu_clock, bool is_young);
/* Credits what a new program used before its probes started: the fork, the exec and the loader. */
void thread_time_start_up(struct process *process, struct thread *thread, int64_t cpu_clock);
/* Credits as unsampled the CPU time whose perf samples must have been lost. */
void thread_time_close_gap(struct process *process, struct thread *thread);
void thread_time_note_clock(struct thread *thread, int64_t cpu_clock);
void thread_time_note_schedule(struct thread *thread, const struct schedule *schedule);
/* Takes its count of faults, and whether it is stopped. */
void thread_time_note_stat(struct thread *thread, const struct task_stat *stat);
/* The kernel says that it exited at `time`. */
void thread_time_note_exit(struct thread *thread, int64_t time);

/* A poll of a thread that has run. The change is taken to lie halfway since the last poll, or where
 * a long turn began or ended. */
void thread_time_change(struct session *session, struct thread *thread,
                        const struct observation *seen, int64_t now);
/* The thread has stayed in its state until `now`. */
void thread_time_continue(struct session *session, struct thread *thread, int64_t now);

/* Once a tick: credits its time off the CPU, and any CPU time that samples have missed. */
void thread_time_settle(struct process *process, struct thread *thread);
/* Credits all that is left, up to the moment that it ended. */
void thread_time_end(struct process *process, struct thread *thread, int64_t ended);
/* More has been learnt of the wait that the thread is still in. */
void thread_time_retag(struct thread *thread, tags_id tags);
/* Once a tick, after either of those: puts its turns, and their samples, in the batch. */
void thread_time_close_turns(struct process *process, struct thread *thread);
