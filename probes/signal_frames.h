/* The kernel knows only our alternate stack, so that is where it puts the frame for a handler of
 * the host's with SA_ONSTACK. This moves the frame to where it would have been without us. It makes
 * no system call and uses no thread-local storage, since the host's handler may be allowed neither.
 */
#pragma once

#include "probes/thread_slots.h"

/* Called by a handler's entry. Returns the frame to run the handler on. */
uintptr_t signal_frames_place(const struct delivery *delivery);
