/* The governor under simulated storms, on a simulated clock, with a simulated collector. */
#include "tests/unit/unit.h"

#include "probes/record/governor.h"
#include "probes/ring/ring.h"

#include <math.h>

enum {
    RING_BYTES = 4 << 20,
    EVENT_BYTES = 2048,
    /* What 1% of a core pays for in a second, at that size. */
    BUDGET = 2210,
    STORM_SITES = 16,
    STORM_GAP_NS = 2000,
    /* One event in this many is the quiet site's: 100 a second. */
    QUIET_EVERY = 5000,
};

struct tally {
    double events, kept, estimate;
};

static struct site_loads loads;
static struct ring_header ring;

struct simulation {
    struct governor governor;
    uint64_t seed;
    int64_t now;
    struct tally quiet, storm;
};

static struct simulation simulation_for(uint64_t seed) {
    ring = (struct ring_header){0};
    image.ring = &ring;
    image.data_bytes = RING_BYTES;
    return (struct simulation){{&loads}, seed, 1000000 * MS};
}

/* The ring's own tests make theirs afresh. */
static void finish(void) {
    image.ring = NULL;
    image.data_bytes = 0;
}

static void offer(struct simulation *run, uint32_t site, struct tally *tally) {
    struct governor_decision decision = governor_decide(&run->governor, run->now, &ring, site);
    double weight = 1 << decision.thinning;
    tally->events++;
    if (random_fraction(&run->seed) * weight >= 1)
        return;
    tally->kept++;
    tally->estimate += weight;
    ring.head += EVENT_BYTES;
    governor_charge(&run->governor, &decision, run->now, weight, EVENT_BYTES);
}

static void storm_for(struct simulation *run, int milliseconds, bool is_collected) {
    run->quiet = run->storm = (struct tally){0};
    for (uint32_t i = 0; i < milliseconds * MS / STORM_GAP_NS; i++) {
        run->now += STORM_GAP_NS;
        if (i % QUIET_EVERY == 0)
            offer(run, STORM_SITES, &run->quiet);
        else
            offer(run, i % STORM_SITES, &run->storm);
        if (is_collected && i % 1024 == 0)
            ring.tail = ring.head;
    }
}

static bool is_within(struct tally tally, double share) {
    return fabs(tally.estimate / tally.events - 1) <= share;
}

TEST(probes_governor_keeps_all_of_a_burst_and_of_a_rate_within_its_budget) {
    struct simulation run = simulation_for(1);
    for (int i = 0; i < 5 * BUDGET; i++) {
        run.now += i < BUDGET * 9 / 10 ? 0 : 1100 * MS / BUDGET;
        offer(&run, 0, &run.storm);
        ring.tail = ring.head;
    }
    assert_true(run.storm.kept == run.storm.events);
    finish();
}

TEST(probes_governor_thins_a_storm_to_its_budget_and_not_a_quiet_site) {
    for (uint64_t seed = 1; seed <= 3; seed++) {
        struct simulation run = simulation_for(seed);
        storm_for(&run, 200, true);
        storm_for(&run, 1000, true);
        assert_in_range((uint64_t)run.storm.kept, BUDGET / 4, BUDGET * 5 / 4);
        assert_true(is_within(run.storm, 0.15));
        assert_true(run.quiet.kept == run.quiet.events);
    }
    finish();
}

TEST(probes_governor_recovers_after_a_storm) {
    struct simulation run = simulation_for(1);
    storm_for(&run, 200, true);
    assert_true(governor_decide(&run.governor, run.now, &ring, 0).thinning > 0);
    assert_int_equal(governor_decide(&run.governor, run.now + 5000 * MS, &ring, 0).thinning, 0);
    finish();
}

TEST(probes_governor_shares_its_budget_among_storming_processes) {
    struct simulation run = simulation_for(1);
    ring.storm_count = 8;
    storm_for(&run, 500, true);
    storm_for(&run, 1000, true);
    assert_in_range((uint64_t)(run.storm.kept + run.quiet.kept), BUDGET / 32, BUDGET / 6);
    finish();
}

TEST(probes_governor_keeps_sampling_through_a_stall_of_the_collector) {
    for (uint64_t seed = 1; seed <= 5; seed++) {
        struct simulation run = simulation_for(seed);
        storm_for(&run, 100, false);
        storm_for(&run, 200, false);
        assert_true(ring_pressure() > 0);
        assert_true(run.storm.kept >= 20 && run.quiet.kept >= 10);
        /* Past three quarters, events would lose their stacks. */
        assert_true(ring.head < RING_BYTES / 4 * 3);
        storm_for(&run, 500, true);
        assert_true(is_within(run.storm, 0.35) && is_within(run.quiet, 0.25));
    }
    finish();
}

/* For site_key on an older glibc: the test program is all of the code. */
uintptr_t modules_permanent_code_at(uintptr_t address) {
    extern const char __executable_start[], etext[];
    return address >= (uintptr_t)__executable_start && address < (uintptr_t)etext;
}
