/* Evaluates a seccomp filter that the host is about to set. Safe in a signal handler. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/* False where the filter might kill or trap any system call that we make after the start. */
bool seccomp_allows_probes(const struct sock_fprog *filter);
/* False where it might forbid creating a trial child, or the calls that the child itself needs. */
bool seccomp_allows_trial(const struct sock_fprog *filter);
