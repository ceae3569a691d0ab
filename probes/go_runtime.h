/* Tells Go's signal handler from others. Go asks the kernel for each thread's alternate stack, so
 * it takes ours for its own, and insists on running there. It may come in any library, at any time.
 */
#pragma once

#include "probes/state.h"

/* Looks at an action that is being set. */
void go_runtime_notice(int number, const void *handler, unsigned long flags);

/* Whether any Go runtime has set its handler, and whether this is one. Safe in a signal handler. */
bool go_runtime_is_present(void);
bool go_runtime_owns(const void *handler);
