/* What the probes keep for each thread, and a thread's start and end. */
#pragma once

#include "probes/state.h"
#include "probes/x86_64_signals.h"

#include <pthread.h>
#include <signal.h>

enum { NO_TIMER = -1 };

/* Why a thread's timer stands still. */
enum hindrance { HINDRANCE_MASK = 1, HINDRANCE_STACK = 2 };

/* A slot sits on top of its thread's signal stack. Slots are reused and never unmapped. */
struct thread_slot {
    const struct delivery *delivery; /* First, for the entries in x86_64_signals.c. */
    struct thread_slot *next, *_Atomic next_free;
    _Atomic int32_t tid;             /* 0 while no thread has the slot. */
    uintptr_t stack_low, stack_high; /* A guess, which says only how much to copy. */

    _Atomic int timer;
    int64_t interval;
    _Atomic unsigned hindrances;
    bool stands_by; /* Perf events sample the thread. */

    bool has_signal_stack;
    stack_t host_signal_stack; /* What the host believes it has set; no size for none. */
    /* System calls that a sample has interrupted, and runs of the host's handlers. */
    _Atomic uint32_t interruptions, host_signals;

    /* From the creator to the new thread. */
    void *routine, *argument;
    size_t stack_bytes;
    uint64_t ticket;
};

/* Once, on the thread that loads the library. */
void threads_prepare(void);
/* Takes on the calling thread, if it was not started through our hooks. For hooks, not handlers. */
void threads_adopt(void);
/* Announces every known thread to a new ring, and starts its timer. */
void threads_start_all(void);
/* In the child of a fork: forgets all threads but this one. */
void threads_forked(void);
/* After the host's mlockall: keeps slots, present and future, out of its locked memory. */
void threads_unlock_memory(void);
/* Every slot, in use or not, by `next`. Safe in a signal handler. */
struct thread_slot *threads_first(void);

static inline stack_t threads_signal_stack(const struct thread_slot *slot) {
    return (stack_t){.ss_sp = (char *)slot - SIGNAL_STACK_BYTES, .ss_size = SIGNAL_STACK_BYTES};
}

static inline void threads_notice(void) {
    if (self.life == THREAD_UNKNOWN)
        threads_adopt();
}
