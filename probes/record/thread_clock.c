#include "probes/record/thread_clock.h"

_Atomic uint64_t thread_clock_tick_ns, thread_clock_reach;

/* Each reading, with the one before, measures the counter's rate anew. */
int64_t thread_clock_read(void) {
    uint64_t before = cpu_counter();
    int64_t now = kernel_now(), elapsed = now - self.clock.time;
    uint64_t counter = cpu_counter(), ticks = counter - self.clock.counter;
    /* A reading that took longer was interrupted. */
    if (counter - before > 2 * cpu_ticks_in_microsecond() || (!thread_clock_reach && elapsed < MS))
        return now;
    if (elapsed >= MS / 2 && elapsed < 1000 * MS && ticks && ticks <= UINT32_MAX) {
        uint64_t tick_ns = ((uint64_t)elapsed << THREAD_CLOCK_SHIFT) / ticks;
        uint64_t known = thread_clock_tick_ns;
        /* Every thread reads these, so they are written only for a change of over a thousandth. */
        if (tick_ns && tick_ns - known + known / 1024 > known / 512) {
            thread_clock_tick_ns = tick_ns;
            thread_clock_reach = ((uint64_t)MS << THREAD_CLOCK_SHIFT) / tick_ns;
        }
    }
    self.clock.time = now;
    self.clock.counter = counter;
    return now;
}

void thread_clock_read_cpu(int64_t now) {
    self.clock.cpu = kernel_cpu_time(CLOCK_THREAD_CPUTIME_ID);
    self.clock.cpu_due = now + THREAD_CLOCK_CPU_LAG;
}
