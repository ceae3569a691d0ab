/* What each thread and each process adds to the batch at a tick. */
#pragma once

#include "core/collect/sink/accounts.h"

/* `blocked_by` counts only in STATE_LOCK. */
void rows_add_thread(struct process *process, struct thread *thread, enum thread_state state,
                     pid_t blocked_by);
/* Adds the process's readings, after the rows of all its threads. */
void rows_add_process(struct process *process);
/* Credits the CPU time of threads that came and went unseen, which the process's clock still has.
 * Call it only while every known thread's clock is up to date. */
void rows_credit_unseen(struct process *process);
