/* Keeps the probes off under seccomp filters that they did not see being set, and that forbid what
 * they need. Not for signal handlers. */
#pragma once

#include "probes/seccomp.h"

#include <stddef.h>

/* Must come before any other system call of ours. FOR_PROBES trusts what an ancestor found. */
bool prior_filters_allow(enum call_purpose purpose);
/* After a refusal: names the call and the way out. False where there has been none. */
bool prior_filters_explain(char *problem, size_t size);
/* The same on standard error, by whatever means the filters leave. */
void prior_filters_complain(void);
/* Spares the programs that this one starts a second trial. */
void prior_filters_export(void);
/* Tells of a filter that the host is about to set, and that the probes tolerate. */
void prior_filters_foresee(const struct sock_fprog *filter);
