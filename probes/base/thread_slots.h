/* What the probes keep for each thread. Lock-free, and safe in a signal handler. */
#pragma once

#include "probes/base/state.h"
#include "probes/cpu/signals.h"

enum { NO_TIMER = -1 };

/* Why a thread's timer is paused: our signal is blocked, or our signal stack is not installed. */
enum pause_reason { PAUSED_BY_MASK = 1, PAUSED_BY_STACK = 2 };

/* A slot sits on top of its thread's signal stack. Slots are reused and never unmapped. */
struct thread_slot {
    const struct delivery *delivery; /* First, for the entries of cpu/signals.h. */
    struct thread_slot *next, *_Atomic next_free;
    _Atomic int32_t tid;             /* 0 while no thread has the slot. */
    uintptr_t stack_low, stack_high; /* A guess, which says only how much to copy. */

    _Atomic int timer;
    int64_t interval;
    _Atomic unsigned pause_reasons;
    bool stands_by; /* Perf events sample the thread. */

    bool has_signal_stack;
    stack_t host_signal_stack; /* What the host has set; its size is 0 for none. */
    /* System calls that a sample has interrupted, and runs of the host's handlers. */
    _Atomic uint32_t interruptions, host_signals;

    /* From the creator to the new thread. */
    void *routine, *argument;
    size_t stack_bytes;
    uint64_t creation_id;
};

/* NULL where there is no memory for one. */
struct thread_slot *thread_slot_take(void);
void thread_slot_return(struct thread_slot *slot);
/* In the child of a fork: forgets all threads but this one. */
void thread_slots_forked(void);
/* After the host's mlockall: keeps slots, present and future, out of its locked memory. */
void thread_slots_unlock_memory(void);
/* The list of all slots, in use or not. */
extern struct thread_slot *_Atomic all_slots HIDDEN;

static inline stack_t thread_slot_signal_stack(const struct thread_slot *slot) {
    return (stack_t){.ss_sp = (char *)slot - SIGNAL_STACK_BYTES, .ss_size = SIGNAL_STACK_BYTES};
}
