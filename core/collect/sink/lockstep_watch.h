/* Decides that a thread is in lock-step with the kernel's tick, so that its timer is of no use. */
#pragma once

#include "core/collect/sink/accounts.h"

/* For a timer sample that is not young. Returns true if this one has proved a lock-step. */
bool lockstep_watch_sample(const struct process *process, struct thread *thread,
                           struct stack_memory *stack);
/* Once a tick: finds a thread that runs only between the kernel's ticks, and so has no samples. */
void lockstep_watch_tick(const struct process *process, struct thread *thread);
/* The detector, while it needs readings between ticks; otherwise NULL. */
struct lockstep *lockstep_watch_detector(const struct process *process,
                                         const struct thread *thread);
