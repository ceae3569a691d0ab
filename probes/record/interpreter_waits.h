/* Times waits for an interpreter's lock, and charges its holders, as is done for a mutex. Safe in a
 * signal handler. */
#pragma once

#include "probes/base/state.h"

#include <pthread.h>

/* NULL until a thread has had to wait. */
extern const void *_Atomic interpreter_waits_mutex HIDDEN;

static inline bool interpreter_waits_include(const void *condition) {
    const struct ring_header *ring = state_ring();
    return ring && interpreter_lock_has(&ring->interpreter_lock, (uintptr_t)condition);
}

/* These go round a wait on such a condition variable. The second returns `result`. */
void interpreter_waits_begin(const void *condition, const void *mutex);
int interpreter_waits_end(const void *condition, const void *mutex, int result);

/* Unlocks `interpreter_waits_mutex`. */
int interpreter_waits_unlock(pthread_mutex_t *mutex);
