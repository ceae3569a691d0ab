/* Tells the user what is missing from the profiles, and why. */
#pragma once

#include "core/collect/sink/accounts.h"

/* For CPU time that no sample covered. */
void notice_unsampled(struct process *process, const struct thread *thread, int64_t amount);
/* For CPU time of threads that we never met, or that ended before they had a perf event. */
void notice_unseen(struct process *process, int64_t amount);
void notice_short_threads(struct session *session, int64_t amount);
/* For time off the CPU of a thread that ended before any poll found it parked. */
void notice_brief_waits(struct process *process, int64_t amount);
void notice_lockstep(const struct process *process);
/* At the end: for much CPU time with no stack, where no other notice has given a cause. */
void notice_stackless_rest(const struct session *session);
/* `cause` is an errno. */
void notice_perf_refusal(struct session *session, int cause, const char *way_out);
void notice_perf_user_only(struct session *session, const char *way_out);
/* For a parked thread whose stack the kernel would not show. */
void notice_no_access(struct process *process);
/* For the probes' failures that matter whether or not a thread runs. */
void notice_failures(struct process *process);
