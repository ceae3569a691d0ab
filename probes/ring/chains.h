/* Copies this thread's interpreted frames, where the collector has sent a plan for that. Safe in a
 * signal handler. A code object is sent before the first stack that has it, since by the time that
 * the collector looks it may have been freed, or the process may have ended. */
#pragma once

#include "probes/protocol/chain_copier.h"

/* Returns NULL where there is no plan, or no chain. Anything else goes to chains_release. */
struct chain_copier *chains_copy(void);
void chains_release(struct chain_copier *copier);

/* A hash of where this thread is in interpreted code; 0 for nowhere. False where it is asked too
 * often to afford that. */
bool chains_site_key(uint64_t *key);
