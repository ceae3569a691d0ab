/* The kernel knows only our alternate stack, so it puts the frames of the host's SA_ONSTACK
 * handlers there. This moves each to where it would have been without us. It runs in signal
 * handlers, with no system call and no thread-local storage: the host's may be allowed neither. */
#pragma once

#include "probes/base/thread_slots.h"

/* Called by a handler's entry. Returns the frame to run the handler on. */
uintptr_t signal_frames_place(const struct delivery *delivery);
