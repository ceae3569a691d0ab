#include "probes/governor.h"

#include "probes/ring.h"

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

enum {
    /* An event costs the collector about 3 us and 1 ns for 2 bytes of stack. Each kind gets 1%. */
    EVENT_COST_NS = 3000,
    BUDGET_DIVISOR = 100,
    /* Unused budget is saved up, so that a burst of some 3,000 events is not thinned. */
    SAVINGS_MS = 1000,
    /* Thinning doubles when the savings are gone, and halves again once they have grown back. */
    ADVANCE_MS = 20,
    RECOVERY_MS = 200,
    MAX_THINNING = 20,
    MAX_CROWD = 64,
};

uint32_t governor_thinning(struct governor *governor, int64_t now) {
    uint32_t thinning = LOAD(governor->thinning);
    if (!thinning || now - LOAD(governor->paid_until) < RECOVERY_MS * MS)
        return thinning;
    int64_t steps = (now - LOAD(governor->changed_at)) / (RECOVERY_MS * MS);
    if (steps > 0) {
        thinning = steps < thinning ? thinning - (uint32_t)steps : 0;
        STORE(governor->thinning, thinning);
        STORE(governor->changed_at, now);
    }
    return thinning;
}

void governor_charge(struct governor *governor, int64_t now, size_t bytes) {
    struct ring_header *ring = state_ring();
    uint32_t crowd = ring ? LOAD(ring->crowd) : 1;
    int64_t paid_until = LOAD(governor->paid_until), oldest = now - SAVINGS_MS * MS;
    int64_t cost = (EVENT_COST_NS + (int64_t)bytes / 2) * BUDGET_DIVISOR *
                   (crowd >= 1 && crowd <= MAX_CROWD ? crowd : 1);
    paid_until = (paid_until > oldest ? paid_until : oldest) + cost;
    if (paid_until > now || (ring_is_crowded() && now - LOAD(governor->changed_at) > MS)) {
        uint32_t thinning = LOAD(governor->thinning);
        STORE(governor->thinning, thinning < MAX_THINNING ? thinning + 1 : thinning);
        STORE(governor->changed_at, now);
        paid_until = now - ADVANCE_MS * MS - 4 * cost;
    }
    STORE(governor->paid_until, paid_until);
}
