#include "probes/timers.h"

#include "probes/capture.h"

enum {
    /* A young thread is sampled at every kernel tick, or short ones would hardly be seen. */
    YOUTH_MS = 40,
    YOUNG_INTERVAL_NS = 100000,
    /* With the CPU probe off the timer only watches for a change of settings. */
    IDLE_INTERVAL_MS = 250,
};

static const char our_mark;

static void set_timer(struct thread_slot *slot, int64_t first, int64_t interval) {
    struct itimerspec setting = {.it_interval = kernel_timespec(interval),
                                 .it_value = kernel_timespec(first)};
    int timer = slot->timer;
    if (timer != NO_TIMER)
        kernel(SYS_timer_settime, timer, 0, &setting, NULL);
}

void timers_start(struct thread_slot *slot) {
    struct sigevent delivery = {.sigev_notify = SIGEV_THREAD_ID,
                                .sigev_signo = SAMPLE_SIGNAL,
                                .sigev_value.sival_ptr = (void *)&our_mark};
    int timer = NO_TIMER, none = NO_TIMER;
    int32_t tid = delivery._sigev_un._tid = slot->tid;
    if (kernel(SYS_timer_create, timers_clock(tid), &delivery, &timer) != 0) {
        state_report(TROUBLE_NO_TIMER);
        return;
    }
    if (!atomic_compare_exchange_strong(&slot->timer, &none, timer)) {
        kernel(SYS_timer_delete, timer);
        return;
    }
    slot->interval = YOUNG_INTERVAL_NS;
    /* Its thread may have ended, or the probes gone off, since we looked. */
    if (slot->tid != tid || !state_ring())
        timers_stop(slot);
    else if (slot->hindrances)
        state_report(slot->hindrances & HINDRANCE_MASK ? TROUBLE_SIGNAL_BLOCKED
                                                       : TROUBLE_SMALL_SIGNAL_STACK);
    else
        set_timer(slot, YOUNG_INTERVAL_NS, YOUNG_INTERVAL_NS);
}

void timers_stop(struct thread_slot *slot) {
    int timer = atomic_exchange(&slot->timer, NO_TIMER);
    if (timer != NO_TIMER)
        kernel(SYS_timer_delete, timer);
}

void timers_shut_down(void) {
    ring_abandon();
    for (struct thread_slot *slot = threads_first(); slot; slot = slot->next)
        timers_stop(slot);
}

void timers_hinder(enum hindrance hindrance, bool is_hindered) {
    struct thread_slot *slot = self.slot;
    if (!slot || !!(slot->hindrances & hindrance) == is_hindered || !state_is_ours())
        return;
    if (is_hindered) {
        slot->hindrances |= hindrance;
        set_timer(slot, 0, 0);
        if (hindrance == HINDRANCE_MASK)
            state_report(TROUBLE_SIGNAL_BLOCKED);
    } else if (atomic_fetch_and(&slot->hindrances, ~(unsigned)hindrance) == hindrance) {
        /* Soon, or a thread that keeps blocking the signal would never see a whole interval out. */
        set_timer(slot, YOUNG_INTERVAL_NS, slot->interval);
    }
}

bool timers_sent(const siginfo_t *signal) {
    return signal->si_code == SI_TIMER && signal->si_value.sival_ptr == &our_mark;
}

static int64_t wanted_interval(const struct ring_header *ring, int64_t cpu_time) {
    uint32_t hz = ring->settings.hz;
    if (!(ring->settings.probes & PROBE_CPU))
        return IDLE_INTERVAL_MS * MS;
    if (cpu_time < YOUTH_MS * MS)
        return YOUNG_INTERVAL_NS;
    return 1000 * MS / (hz >= 1 && hz <= HZ_MAX ? hz : HZ_DEFAULT);
}

void timers_on_signal(const ucontext_t *context) {
    struct ring_header *ring = state_ring();
    struct thread_slot *slot = self.slot;
    if (!ring || !slot)
        return;
    if (!ring_collector_is_alive()) {
        timers_shut_down();
        return;
    }
    int64_t cpu_time = kernel_cpu_time(CLOCK_THREAD_CPUTIME_ID);
    if (ring->settings.probes & PROBE_CPU)
        capture_write(&(struct event){EVENT_CPU,
                                      slot->interval == YOUNG_INTERVAL_NS ? EVENT_YOUNG : 0,
                                      .amount = (uint64_t)cpu_time},
                      context);
    int64_t interval = wanted_interval(ring, cpu_time);
    if (interval != slot->interval && !slot->hindrances) {
        slot->interval = interval;
        set_timer(slot, interval, interval);
    }
}
