/* Reads a thread's chain from outside. It is true only if the thread keeps still meanwhile. */
#pragma once

#include "core/collect/interpreter/merge.h"

/* These return the session's one copier's links, which the next call replaces. */

/* The first step alone, which is cheap: the links have addresses, but no hashes. */
struct chain remote_chain_walk(struct process *process, const struct thread *thread);
/* Identifies the links of the last walk, and learns the code objects that are new. */
struct chain remote_chain_identify(struct process *process);
