/* Reports the start and end of threads, and sets each up for sampling. Not for signal handlers. */
#pragma once

#include "probes/base/thread_slots.h"

/* Once, on the thread that loads the library. */
void threads_prepare(void);
/* A slot for a thread that is about to be created; NULL where it must go without. */
struct thread_slot *threads_reserve_slot(void);
/* On that thread, before its start routine, which is called from `frame`. */
void threads_begin(struct thread_slot *slot, uintptr_t frame);
/* Sets the calling thread up, if it was not created through our hooks. */
void threads_adopt(void);
/* Reports every known thread to a new ring, and starts its timer. */
void threads_start_all(void);

static inline void threads_ensure_known(void) {
    if (self.stage == THREAD_UNKNOWN)
        threads_adopt();
}
