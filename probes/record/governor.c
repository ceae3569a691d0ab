#include "probes/record/governor.h"

#include "probes/record/site_key.h"
#include "probes/ring/ring.h"

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

enum {
    /* An event costs the collector 3.5 us, and 1 ns for 2 bytes of stack. Each kind gets 1%. */
    EVENT_COST_NS = 3500,
    BUDGET_DIVISOR = 100,
    /* Unused budget is saved up, so that a burst of some 2,500 events is not thinned. */
    SAVINGS_MS = 1000,
    /* While the ring is over half full: the burst, in events, and the most doublings at once. */
    BURST_UNDER_PRESSURE = 12,
    MAX_STEPS = 4,
    /* Thinning doubles when the savings are gone, and halves again once they have grown back. */
    ADVANCE_MS = 20,
    RECOVERY_MS = 200,
    MAX_THINNING = 20,
    MAX_STORM_COUNT = 64,
    /* A site with half the load is thinned 8 times less. Equal shares of the budget would leave a
     * light site next to nothing beside hundreds of heavy ones. */
    STEEPNESS = 3,
    MAX_STRICTNESS = 100,
    /* Strictness moves once either side leads by this many events, and again after half as many. */
    MAX_LEAD = 16,
    /* Loads halve after this many kept events, which is about a second of a storm. */
    HALF_LIFE = 2048,
};

static uint32_t current_thinning(struct governor *governor, int64_t now) {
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

/* How many halvings less than the heaviest sites a site with this load is thinned. */
static uint32_t exemption(const struct governor *governor, float load) {
    double lightness = (LOAD(governor->total_load) + 1) / (load + 1), power = 1;
    for (int i = 0; i < STEEPNESS; i++)
        power *= lightness;
    uint64_t bits;
    __builtin_memcpy(&bits, &power, sizeof bits);
    int halvings = (int)(bits >> 52) - 1023 - (int)LOAD(governor->strictness);
    return halvings > 0 ? (uint32_t)halvings : 0;
}

struct governor_decision governor_decide(struct governor *governor, int64_t now, const void *frame,
                                         uint32_t variant) {
    struct governor_decision decision = {.thinning = current_thinning(governor, now)};
    if (!decision.thinning)
        return decision;
    uint64_t key = site_key(frame) + variant;
    float load = LOAD(governor->total_load);
    for (unsigned row = 0; row < GOVERNOR_ROWS; row++) {
        key = (key ^ key >> 32) * 0xc2b2ae3d27d4eb4fu;
        decision.counters[row] = &governor->loads->counters[row][(key >> 32) % GOVERNOR_COLUMNS];
        float counted = LOAD(*decision.counters[row]);
        load = counted < load ? counted : load;
    }
    uint32_t exempt_halvings = exemption(governor, load);
    decision.is_in_storm = true;
    decision.is_exempt = exempt_halvings > 0;
    decision.thinning -= exempt_halvings < decision.thinning ? exempt_halvings : decision.thinning;
    return decision;
}

static void scale_loads(struct governor *governor, float factor) {
    STORE(governor->counted, 0);
    STORE(governor->total_load, LOAD(governor->total_load) * factor);
    for (unsigned row = 0; row < GOVERNOR_ROWS; row++)
        for (unsigned column = 0; column < GOVERNOR_COLUMNS; column++) {
            float load = LOAD(governor->loads->counters[row][column]) * factor;
            /* A subnormal number would be slow, and may trap. */
            STORE(governor->loads->counters[row][column], load < 0.5F ? 0 : load);
        }
}

/* Only kept events are counted, so that the threads of a storm seldom write to shared memory. */
static void count_load(struct governor *governor, const struct governor_decision *decision,
                       float weight) {
    for (unsigned row = 0; row < GOVERNOR_ROWS; row++)
        STORE(*decision->counters[row], LOAD(*decision->counters[row]) + weight);
    STORE(governor->total_load, LOAD(governor->total_load) + weight);
    if (++governor->counted >= HALF_LIFE)
        scale_loads(governor, 0.5F);
}

/* Exempt sites get at most half of the events. The rest go by load, which is best for the total. */
static void keep_balance(struct governor *governor, bool is_exempt) {
    int32_t balance = LOAD(governor->balance) + (is_exempt ? 1 : -1);
    uint32_t strictness = LOAD(governor->strictness);
    if (balance >= MAX_LEAD && strictness < MAX_STRICTNESS)
        STORE(governor->strictness, strictness + 1);
    if (balance <= -MAX_LEAD && strictness > 0)
        STORE(governor->strictness, strictness - 1);
    STORE(governor->balance, balance >= MAX_LEAD || balance <= -MAX_LEAD ? balance / 2 : balance);
}

/* The event that overruns the budget says which sites to thin. More thinning would not slow an
 * exempt site, and would go on doubling until the heavy sites had no samples left. */
static void tighten(struct governor *governor, bool is_exempt, uint32_t steps) {
    _Atomic uint32_t *level = is_exempt ? &governor->strictness : &governor->thinning;
    uint32_t raised = LOAD(*level) + steps, most = is_exempt ? MAX_STRICTNESS : MAX_THINNING;
    /* An earlier storm says nothing of this one. */
    if (!LOAD(governor->thinning))
        scale_loads(governor, 0);
    STORE(*level, raised < most ? raised : most);
}

/* Half the doublings that would have made a burst last its time, and at least one. */
static uint32_t steps_for(int64_t allowed, int64_t taken) {
    uint32_t steps = 1;
    while (steps < MAX_STEPS && taken < allowed >> 2 * steps)
        steps++;
    return steps;
}

void governor_charge(struct governor *governor, const struct governor_decision *decision,
                     int64_t now, double weight, size_t bytes) {
    if (decision->is_in_storm) {
        count_load(governor, decision, (float)weight);
        keep_balance(governor, decision->is_exempt);
    }
    struct ring_header *ring = state_ring();
    uint32_t storm_count = ring ? LOAD(ring->storm_count) : 1, pressure = ring_pressure();
    int64_t cost = (EVENT_COST_NS + (int64_t)bytes / 2) * BUDGET_DIVISOR *
                   (storm_count >= 1 && storm_count <= MAX_STORM_COUNT ? storm_count : 1);
    cost += (int64_t)self.chain_ns * governor->chain_divisor;
    /* While the collector lags the savings are void, and each step of pressure halves the budget,
     * so the room that is left gives samples for the whole of a stall of unknown length. */
    cost <<= pressure ? pressure - 1 : 0;
    int64_t savings = pressure ? BURST_UNDER_PRESSURE * cost : SAVINGS_MS * MS;
    int64_t paid_until = LOAD(governor->paid_until), taken = now - LOAD(governor->changed_at);
    paid_until = (paid_until > now - savings ? paid_until : now - savings) + cost;
    bool is_nearly_full = pressure == RING_MAX_PRESSURE;
    if (paid_until > now || (is_nearly_full && taken > MS)) {
        tighten(governor, decision->is_exempt && !is_nearly_full,
                pressure && !is_nearly_full ? steps_for(savings, taken) : 1);
        STORE(governor->changed_at, now);
        paid_until = now - ADVANCE_MS * MS - 4 * cost;
    }
    STORE(governor->paid_until, paid_until);
}
