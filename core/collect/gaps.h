/* Tells the user what is missing from the profiles, and why. */
#pragma once

#include "core/collect/process.h"

/* For CPU time that no sample covered. */
void gaps_explain_unsampled(struct process *process, const struct thread *thread, int64_t amount);
/* For CPU time of threads that we never met, and of those that ended before perf events came to
 * them.
 */
void gaps_explain_unseen(struct process *process, int64_t amount);
void gaps_explain_short_threads(struct sampler *sampler, int64_t amount);
/* For time off the CPU of a thread that ended before any look found it parked. */
void gaps_explain_brief_waits(struct process *process, int64_t amount);
void gaps_explain_lockstep(const struct process *process);
/* At the end: for much CPU time with no stack, in pieces that were each too small for a notice. */
void gaps_explain_rest(const struct sampler *sampler);
/* Notices a thread that runs only between the kernel's ticks. */
void gaps_check_ticks(const struct process *process, struct thread *thread);
/* `cause` is an errno. */
void gaps_explain_perf_refusal(struct model *model, int cause, const char *way_out);
/* For a parked thread whose stack the kernel would not show. */
void gaps_explain_no_access(struct process *process);
/* For the troubles that matter whether or not a thread runs. */
void gaps_explain_troubles(struct process *process);
/* The number in a file under /proc/sys/kernel, or `otherwise`. */
long gaps_kernel_setting(const char *name, long otherwise);
