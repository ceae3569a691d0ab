/* Writes an event with a copy of the stack, for the collector to unwind. Safe in a signal handler,
 * and no read of the stack can fault. */
#pragma once

#include "probes/ring/ring.h"

/* The stack is that of `context`, or without one the caller's. Where it does not fit, the event
 * goes without it and a loss is counted. Returns the bytes written; 0 if the event was lost. */
size_t capture_write(const struct event *event, const ucontext_t *context);

/* True if a stack was written since the last call. */
bool capture_take_activity(void);
