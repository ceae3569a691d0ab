#include "probes/record/waits.h"

#include "probes/base/random.h"
#include "probes/record/governor.h"
#include "probes/record/threads.h"
#include "probes/ring/capture.h"

/* Every wait this long is recorded, until a storm raises the threshold. */
enum { BASE_THRESHOLD_NS = 1000 };

SPARSE static struct site_loads wait_loads, hold_loads;
static struct governor wait_governor = {&wait_loads}, hold_governor = {&hold_loads};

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
    struct event event = {type, flags, (uintptr_t)object, (uint64_t)nanoseconds,
                          (uint64_t)threshold};
    double weight = ring_wait_weight(event.amount, event.detail) /
                    ring_wait_weight(event.amount, BASE_THRESHOLD_NS);
    governor_charge(governor, &decision, now, weight, capture_write(&event, NULL));
}

void waits_end(const void *object, int64_t began) {
    if (!began || !state_ring())
        return;
    int64_t now = kernel_now();
    waits_record(EVENT_WAIT, 0, object, now - began, now);
}
