/* Tells the user what is missing from the profiles, and why. */
#pragma once

#include "core/collect/process.h"

/* For CPU time that no sample covered. */
void gaps_explain_unsampled(struct process *process, const struct thread *thread, int64_t amount);
/* For a parked thread whose stack the kernel would not show. */
void gaps_explain_no_access(struct process *process);
/* For the troubles that matter whether or not a thread runs. */
void gaps_explain_troubles(struct process *process);
/* The number in a file under /proc/sys/kernel, or `otherwise`. */
long gaps_kernel_setting(const char *name, long otherwise);
