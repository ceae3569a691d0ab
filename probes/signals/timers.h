/* A CPU-time timer for each thread. It fires only while its thread runs, and the kernel delivers
 * it on the way back to user code, so it ends no wait by itself. Safe in a signal handler. */
#pragma once

#include "probes/base/thread_slots.h"

/* Does nothing where perf events are the only sampler. */
void timers_start(struct thread_slot *slot);
void timers_stop(struct thread_slot *slot);
/* Turns the probes off: stops every timer and abandons the ring. */
void timers_shut_down(void);
/* Sets or clears one reason to pause the calling thread's timer. */
void timers_set_paused(struct thread_slot *slot, enum pause_reason pause_reason, bool is_paused);

/* The thread whose timer sent a signal; NULL for any other signal. */
struct thread_slot *timers_slot_of(const siginfo_t *signal);
/* Takes a sample of the calling thread. */
void timers_on_signal(struct thread_slot *slot, const ucontext_t *context);

/* The CPU clock of any thread of this process. */
static inline clockid_t timers_clock(int32_t tid) {
    return (clockid_t)(~(uint32_t)tid << 3 | 6);
}
