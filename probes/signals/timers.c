#include "probes/signals/timers.h"

#include "probes/ring/capture.h"

enum {
    /* A young thread is sampled at every kernel tick, or short ones would hardly be seen. */
    YOUNG_MS = 40,
    YOUNG_INTERVAL_NS = 100000,
    /* With the CPU probe off the timer only watches for a change of settings. */
    IDLE_INTERVAL_MS = 250,
    /* The same while perf events sample the thread. It bounds how late the timer takes over again
       when the collector finds that they lose samples. */
    STANDBY_INTERVAL_MS = 100,
    /* The timer counts our handler's time too, so samples that take a whole interval would leave
       the thread none. After each it gets this many times what the sample took. */
    REST_PER_SAMPLE_TIME = 10,
    FINEST_KERNEL_TICK_MS = 1,
};

/* Marks our timers' values, whose other bits are the slot's address. */
#define TIMER_MARK (UINT64_C(0x9f70) << 48)

/* This clock advances only at a tick that finds the thread in user code, so a timer on it never
 * fires at the end of a system call. */
static clockid_t user_time_clock(int32_t tid) {
    return (clockid_t)(~(uint32_t)tid << 3 | 5);
}

static void set_timer(struct thread_slot *slot, int64_t first, int64_t interval) {
    struct itimerspec setting = {.it_interval = kernel_timespec(interval),
                                 .it_value = kernel_timespec(first)};
    int timer = slot->timer;
    if (timer != NO_TIMER)
        kernel(SYS_timer_settime, timer, 0, &setting, NULL);
}

static void report_pause(const struct thread_slot *slot) {
    state_report(slot->pause_reasons & PAUSED_BY_MASK ? FAILURE_SIGNAL_BLOCKED
                                                      : FAILURE_OWN_SIGNAL_STACK);
}

static void start_timer(struct thread_slot *slot, bool stands_by, int64_t interval) {
    struct sigevent delivery = {.sigev_notify = SIGEV_THREAD_ID,
                                .sigev_signo = SAMPLE_SIGNAL,
                                .sigev_value.sival_ptr = (void *)((uintptr_t)slot | TIMER_MARK)};
    int timer = NO_TIMER, none = NO_TIMER;
    int32_t tid = delivery._sigev_un._tid = slot->tid;
    if (!has_sample_handler ||
        kernel(SYS_timer_create, stands_by ? user_time_clock(tid) : timers_clock(tid), &delivery,
               &timer) != 0) {
        state_report(FAILURE_NO_TIMER);
        return;
    }
    if (!atomic_compare_exchange_strong(&slot->timer, &none, timer)) {
        kernel(SYS_timer_delete, timer);
        return;
    }
    slot->stands_by = stands_by;
    slot->interval = interval;
    /* Its thread may have ended, or the probes gone off, since we looked. */
    if (slot->tid != tid || !state_ring())
        timers_stop(slot);
    else if (slot->pause_reasons)
        report_pause(slot);
    else
        set_timer(slot, interval, interval);
}

void timers_start(struct thread_slot *slot) {
    if (image.has_timers && slot->has_signal_stack)
        start_timer(slot, false, YOUNG_INTERVAL_NS);
}

void timers_stop(struct thread_slot *slot) {
    int timer = atomic_exchange(&slot->timer, NO_TIMER);
    if (timer != NO_TIMER)
        kernel(SYS_timer_delete, timer);
}

void timers_shut_down(void) {
    ring_abandon();
    for (struct thread_slot *slot = all_slots; slot; slot = slot->next)
        timers_stop(slot);
}

void timers_set_paused(struct thread_slot *slot, enum pause_reason pause_reason, bool is_paused) {
    if (!!(slot->pause_reasons & pause_reason) == is_paused || !state_is_ours())
        return;
    if (is_paused) {
        slot->pause_reasons |= pause_reason;
        set_timer(slot, 0, 0);
        report_pause(slot);
    } else if (atomic_fetch_and(&slot->pause_reasons, ~(unsigned)pause_reason) == pause_reason) {
        /* Soon, or a thread that keeps blocking the signal would never see a whole interval out. */
        set_timer(slot, YOUNG_INTERVAL_NS, slot->interval);
    }
}

struct thread_slot *timers_slot_of(const siginfo_t *signal) {
    uintptr_t address = (uintptr_t)signal->si_value.sival_ptr ^ TIMER_MARK;
    return signal->si_code == SI_TIMER && !(address >> 48) ? (struct thread_slot *)address : NULL;
}

static int64_t wanted_interval(const struct ring_header *ring, int64_t cpu_time) {
    uint32_t hz = ring->settings.hz;
    if (!(ring->settings.probes & PROBE_CPU))
        return IDLE_INTERVAL_MS * MS;
    if (cpu_time < YOUNG_MS * MS)
        return YOUNG_INTERVAL_NS;
    return 1000 * MS / (hz >= 1 && hz <= HZ_MAX ? hz : HZ_DEFAULT);
}

/* Returns how long the thread must be left alone; 0 where that is no longer than a kernel tick. */
static int64_t take_sample(const struct thread_slot *slot, int64_t cpu_time,
                           const ucontext_t *context) {
    capture_write(&(struct event){EVENT_CPU, slot->interval == YOUNG_INTERVAL_NS ? EVENT_YOUNG : 0,
                                  .amount = (uint64_t)cpu_time},
                  context);
    int64_t rest = REST_PER_SAMPLE_TIME * (kernel_cpu_time(CLOCK_THREAD_CPUTIME_ID) - cpu_time);
    return rest > FINEST_KERNEL_TICK_MS * MS ? rest : 0;
}

void timers_on_signal(struct thread_slot *slot, const ucontext_t *context) {
    struct ring_header *ring = state_ring();
    int32_t tid = slot->tid;
    if (!ring || !tid)
        return;
    if (!ring_collector_is_alive()) {
        state_report(FAILURE_SILENT_COLLECTOR);
        timers_shut_down();
        return;
    }
    bool stands_by = *ring_perf_thread(ring, tid) == tid;
    int64_t cpu_time = stands_by ? 0 : kernel_cpu_time(CLOCK_THREAD_CPUTIME_ID);
    int64_t rest = !stands_by && (ring->settings.probes & PROBE_CPU)
                       ? take_sample(slot, cpu_time, context)
                       : 0;
    int64_t interval = stands_by ? STANDBY_INTERVAL_MS * MS : wanted_interval(ring, cpu_time);
    if (stands_by != slot->stands_by) {
        timers_stop(slot);
        start_timer(slot, stands_by, interval);
    } else if ((interval != slot->interval || rest > interval) && !slot->pause_reasons) {
        slot->interval = interval;
        set_timer(slot, rest > interval ? rest : interval, interval);
    }
}
