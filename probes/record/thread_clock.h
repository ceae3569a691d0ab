/* The monotonic clock, for less than a call of the vDSO, and the thread's CPU clock, for less than
 * a system call. Both are read for real only now and then. Safe in a signal handler. */
#pragma once

#include "probes/base/state.h"

enum { THREAD_CLOCK_SHIFT = 24 };

/* Reading the CPU clock takes a microsecond, so this spends a twentieth of a percent on it. */
#define THREAD_CLOCK_CPU_LAG (2 * MS)

/* Nanoseconds in a tick of the processor's counter, shifted left; and ticks in a millisecond. Both
 * are 0 until they have been measured. */
extern _Atomic uint64_t thread_clock_tick_ns HIDDEN, thread_clock_reach HIDDEN;

int64_t thread_clock_read(void);
void thread_clock_read_cpu(int64_t now);

/* A counter that jumps, or differs between CPUs, can put this off by a millisecond at most. */
static inline int64_t thread_clock_now(void) {
    if (!LIKELY(!atomic_load_explicit(&kernel_tsc_faults, memory_order_relaxed)))
        return kernel_now();
    uint64_t ticks = cpu_counter() - self.clock.counter;
    if (!LIKELY(ticks < atomic_load_explicit(&thread_clock_reach, memory_order_acquire)))
        return thread_clock_read();
    uint64_t tick_ns = atomic_load_explicit(&thread_clock_tick_ns, memory_order_relaxed);
    return self.clock.time + (int64_t)(ticks * tick_ns >> THREAD_CLOCK_SHIFT);
}

/* Behind by about THREAD_CLOCK_CPU_LAG at most. */
static inline int64_t thread_clock_cpu(int64_t now) {
    if (!LIKELY(now < self.clock.cpu_due))
        thread_clock_read_cpu(now);
    return self.clock.cpu;
}

/* The CPU clock stood still for most of a wait, so its last reading stays good for longer. */
static inline void thread_clock_note_wait(int64_t nanoseconds) {
    enum { CPU_OF_A_WAIT_NS = 10000 };
    if (nanoseconds > CPU_OF_A_WAIT_NS)
        self.clock.cpu_due += nanoseconds - CPU_OF_A_WAIT_NS;
}
