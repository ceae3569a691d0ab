/* Keeps threads that block every signal open to ours, while showing the host the mask that it set.
 * A host that blocks SIGURG on purpose, or has a handler for it, gets a true block, and that
 * thread's timer stands still meanwhile. Safe in a signal handler. */
#pragma once

#include "probes/state.h"

#include <signal.h>

static inline uint64_t signal_bit(int number) {
    return UINT64_C(1) << (number - 1);
}

/* Whether the host believes our signal blocked in the calling thread, whose true mask this is. */
bool signal_masks_pretends(uint64_t mask);
/* Brings the calling thread's true mask, and its timer, in line with the above. */
void signal_masks_review(void);
/* Makes a pretended block true, for an exec to inherit. Returns whether to review it afterwards. */
bool signal_masks_prepare_exec(void);
