#include "probes/record/waits.h"

#include "probes/base/random.h"
#include "probes/record/governor.h"
#include "probes/record/lock_lives.h"
#include "probes/record/threads.h"
#include "probes/ring/capture.h"

/* Every wait this long is recorded, until a storm raises the threshold. */
enum { BASE_THRESHOLD_NS = 1000 };

SPARSE static struct site_loads wait_loads, hold_loads;
static struct governor wait_governor = {&wait_loads, GOVERNOR_CHAIN_DIVISOR},
                       hold_governor = {&hold_loads, GOVERNOR_CHAIN_DIVISOR};

void waits_record(enum event_type type, uint16_t flags, const void *object, int64_t nanoseconds,
                  int64_t now) {
    struct governor *governor = type == EVENT_HOLD ? &hold_governor : &wait_governor;
    if (nanoseconds <= 0 || self.in_own_call)
        return;
    /* A wait is kept if the threshold is at most this, so with probability length / threshold. */
    double highest_threshold = (double)nanoseconds / random_uniform();
    if (highest_threshold < BASE_THRESHOLD_NS)
        return;
    struct governor_decision decision = governor_decide(governor, now, __builtin_dwarf_cfa(), 0);
    int64_t threshold = (int64_t)BASE_THRESHOLD_NS << decision.thinning;
    if (highest_threshold < (double)threshold)
        return;
    threads_ensure_known();
    struct event event = {type, flags, flags ? lock_lives_identify(object) : 0,
                          (uint64_t)nanoseconds, (uint64_t)threshold};
    double weight = ring_wait_weight(event.amount, event.detail) /
                    ring_wait_weight(event.amount, BASE_THRESHOLD_NS);
    governor_charge(governor, &decision, now, weight, capture_write(&event, NULL));
}

int64_t waits_begin_on(const void *object) {
    if (state_probe_is_on(PROBE_LOCKS) && !self.in_own_call)
        lock_lives_identify(object);
    return waits_begin();
}

void waits_end(uint16_t flags, const void *object, int64_t began) {
    if (!began || !state_ring())
        return;
    int64_t now = kernel_now();
    waits_record(EVENT_WAIT, flags, object, now - began, now);
}
