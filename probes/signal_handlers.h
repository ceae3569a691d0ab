/* Gives the kernel an entry of ours in place of each of the host's handlers, and shows the host its
 * own. The kernel keeps the flags and the mask, so it treats each signal as the host asked. Safe in
 * a signal handler. */
#pragma once

#include "probes/state.h"

/* For a handler that was set without the hooks. */
void signal_handlers_wrap(int number);
void signal_handlers_wrap_all(void);
/* False where the handler of one of these would run without our noticing. */
bool signal_handlers_are_wrapped(uint64_t signals);
/* Gives anything but an entry back as it is. */
void *signal_handlers_unwrap(void *handler);
