/* The waits of event loops that come through syscall(). Safe in a signal handler. */
#pragma once

#include "probes/record/loops.h"

/* Of kind WAIT_NONE for any other call. `frame` is the stack pointer of syscall's caller. */
struct wait event_loops_wait_of_call(long number, const long arguments[6], uintptr_t frame);
