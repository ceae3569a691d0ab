/* Gives each thread an alternate stack for our signal, unless the host has one there, and shows the
 * host only its own. Safe in a signal handler; all are for the calling thread. */
#pragma once

#include "probes/thread_slots.h"

void signal_stacks_install(struct thread_slot *slot);
/* Returns false where ours is in use, and so cannot be given to another thread. */
bool signal_stacks_remove(struct thread_slot *slot);
/* Whether the caller runs on an alternate stack. */
bool signal_stacks_in_use(void);
