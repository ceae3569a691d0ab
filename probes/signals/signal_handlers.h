/* Wraps each of the host's handlers in an entry of ours (cpu/signals.h). Flags and mask are
 * left alone, so the kernel treats each signal as the host asked. Safe in a signal handler. */
#pragma once

#include "probes/base/state.h"

/* The entry that stands for a handler. Anything else, such as SIG_IGN, comes back as it is. */
void *signal_handlers_entry_for(void *handler);
/* For a handler that was set without the hooks. */
void signal_handlers_wrap(int number);
void signal_handlers_wrap_all(void);
/* False where the handler of one of these would run without our noticing. */
bool signal_handlers_are_wrapped(uint64_t signals);
/* Gives anything but an entry back as it is. */
void *signal_handlers_unwrap(void *handler);
