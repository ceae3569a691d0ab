/* Keeps the probes off under seccomp filters that were set before they were loaded, and that forbid
 * what they need. Not for signal handlers. */
#pragma once

#include "probes/seccomp/filter.h"
#include "probes/seccomp/system_calls.h"

/* Must come before any other system call of ours. FOR_PROBES trusts what an ancestor found. */
bool inherited_filters_allow(enum call_purpose purpose);
/* After a refusal: names the call and the way out. False where there has been none. */
bool inherited_filters_explain(char *problem, size_t size);
/* The same on standard error, by whatever means the filters leave. */
void inherited_filters_warn(void);
/* Spares the programs that this one starts a second trial. */
void inherited_filters_export(void);
/* For a filter that the host is about to set, and that allows the probes. */
void inherited_filters_note_new(const struct sock_fprog *filter);
