/* Recognises Go's signal handlers. Go adopts the alternate stack that the kernel reports, which is
 * ours, and its handlers must run there. Any library may bring a Go runtime, at any time. */
#pragma once

#include "probes/base/state.h"

/* Looks at an action that is being set. */
void go_runtime_notice(int number, const void *handler, unsigned long flags);

/* Whether any Go runtime has set its handler, and whether this is one. Safe in a signal handler. */
bool go_runtime_is_present(void);
bool go_runtime_owns(const void *handler);
