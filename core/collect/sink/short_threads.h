/* Most short threads end without a sample. So those of one kind form a group with one balance of
 * CPU time, which is credited to the latest stack that any of them was sampled at. */
#pragma once

#include "core/collect/sink/accounts.h"

/* The group of the thread's start routine and process name. Valid until the next call. */
struct short_group *short_threads_group(struct process *process, const struct thread *thread);
/* For one that has ended with `rest` of its CPU time not credited. */
void short_threads_add(struct process *process, const struct thread *thread, int64_t rest);
/* Credits the balances. One without a stack waits a while for a sample, unless `is_final`. */
void short_threads_flush(struct session *session, bool is_final);
/* Returns the totals, and starts them again. */
struct short_totals short_threads_take_totals(struct session *session);
