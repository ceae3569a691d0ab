/* A CPU-time timer for each thread. It fires only while its thread runs, and the kernel delivers
 * it on the way back to user code, so it interrupts no blocking call. Safe in a signal handler. */
#pragma once

#include "probes/thread_slots.h"

/* Ignored by default, so one that strays does no harm. */
#define SAMPLE_SIGNAL SIGURG

void timers_start(struct thread_slot *slot);
void timers_stop(struct thread_slot *slot);
/* Turns the probes off: stops every timer and abandons the ring. */
void timers_shut_down(void);
/* Sets or clears a reason for the calling thread's timer to stand still. */
void timers_hinder(enum hindrance hindrance, bool is_hindered);

bool timers_sent(const siginfo_t *signal);
/* Takes a sample of the calling thread. */
void timers_on_signal(const ucontext_t *context);

/* The CPU clock of any thread of this process. */
static inline clockid_t timers_clock(int32_t tid) {
    return (clockid_t)(~(uint32_t)tid << 3 | 6);
}
