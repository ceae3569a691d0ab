/* Finds out whether a seccomp filter, such as the host's, would kill us for a system call. */
#pragma once

#include <stdbool.h>

/* True also where the call would merely fail. Under a filter, a child makes the call once, with the
 * arguments -1, 0, 0..., which must be harmless. The answer is remembered. Keeps errno. */
bool seccomp_trial_survives(long number);
/* For calls that a filter may judge by their arguments. This answer is not remembered. */
bool seccomp_trial_survives_calls(void (*calls)(void));
