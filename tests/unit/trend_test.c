/* How often trends are found in made-up curves, over ten seconds to a day. */
#include "tests/unit/unit.h"

#include "core/base/numbers.h"
#include "core/findings/trend.h"

#include <math.h>

enum { RUNS = 200, LEAST = 10 };

struct run {
    uint64_t seed;
    double length, choice, phase; /* The latter two are from 0 to 1, and hold for the run. */
    double level;                 /* For a shape that has a memory. */
};

/* `at` goes from 0 to 1 over the run, and `step` is the part since the last call. */
typedef double shape(struct run *run, double at, double step);

static double normal(struct run *run) {
    return sqrt(-2 * log(1 - random_fraction(&run->seed))) *
           cos(2 * M_PI * random_fraction(&run->seed));
}

static double tooth(const struct run *run, double at, double longest) {
    return fmod(at / (longest * (0.1 + 0.9 * run->choice)) + run->phase, 1);
}

static double leaks(struct run *run, double at, double step) {
    return 100 * at;
}

static double leaks_by_chance(struct run *run, double at, double step) {
    for (int i = 0; i < 50; i++)
        run->level += random_fraction(&run->seed) < 2 * step;
    return run->level;
}

static double leaks_in_steps(struct run *run, double at, double step) {
    return 20 * floor(at * (5 + 10 * run->choice) + run->phase);
}

static double leaks_from_halfway(struct run *run, double at, double step) {
    return 100 * MAX(at - 0.5 * run->choice, 0);
}

static double leaks_after_filling(struct run *run, double at, double step) {
    return 100 * at + 1000 * MIN(at / (0.05 + 0.45 * run->choice), 1);
}

static double leaks_after_a_spike(struct run *run, double at, double step) {
    return 100 * at + 1000 * (fabs(at - 0.1 - 0.6 * run->choice) < 0.04);
}

static double leaks_under_bursts(struct run *run, double at, double step) {
    return 100 * at + (random_fraction(&run->seed) < 0.3 ? 200 * random_fraction(&run->seed) : 0);
}

static double leaks_under_teeth(struct run *run, double at, double step) {
    return 100 * at + 30 * tooth(run, at, 0.2);
}

static double leaks_under_noise(struct run *run, double at, double step) {
    return 100 * at + 3 * normal(run);
}

static double fills(struct run *run, double at, double step) {
    return 1000 * MIN(at / (0.1 + 0.75 * run->choice), 1) + 2 * normal(run);
}

static double fills_ever_slower(struct run *run, double at, double step) {
    return 1000 * (1 - exp(-at / (0.1 + 0.9 * run->choice))) + normal(run);
}

static double saws(struct run *run, double at, double step) {
    return 100 * tooth(run, at, 0.55);
}

static double swings(struct run *run, double at, double step) {
    return 100 * sin(2 * M_PI * tooth(run, at, 0.9));
}

static double jumps(struct run *run, double at, double step) {
    return 100 * ((at > run->choice) + (at > run->phase)) + normal(run);
}

static double jitters(struct run *run, double at, double step) {
    return 50 * normal(run);
}

/* As the number of connections does, each of which lasts a while. */
static double wanders(struct run *run, double at, double step) {
    double kept = exp(-step / (0.02 + 0.3 * run->choice));
    return run->level = run->level * kept + 30 * sqrt(1 - kept * kept) * normal(run);
}

/* As wide as the history's slices are at that age. */
static int64_t slice_width(int64_t age) {
    return age < 15000      ? 250
           : age < 600000   ? 1000
           : age < 3600000  ? 10000
           : age < 21600000 ? 60000
                            : 300000;
}

static int count_trends(shape *level, int64_t length) {
    int found = 0;
    for (uint64_t seed = 1; seed <= RUNS; seed++) {
        struct run run = {seed * 7919};
        run.choice = random_fraction(&run.seed);
        run.phase = random_fraction(&run.seed);
        struct curve curve = {.range = {0, length}};
        for (int64_t time = 0, width; time < length;) {
            time += width = slice_width(length - time);
            double value =
                level(&run, (double)time / (double)length, (double)width / (double)length);
            array_push(&curve.points, (struct curve_point){time, value});
        }
        found += trend_find(&curve, LEAST, &(struct trend){0});
        array_free(&curve.points);
    }
    return found;
}

static void assert_found(shape *level, int least, int most) {
    static const int64_t lengths[] = {10000, 60000, 86400000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        assert_in_range(count_trends(level, lengths[i]), least, most);
}

TEST(trend_is_found_in_a_leak_whatever_lies_over_it) {
    assert_found(leaks, RUNS, RUNS);
    assert_found(leaks_in_steps, RUNS, RUNS);
    assert_found(leaks_from_halfway, RUNS, RUNS);
    assert_found(leaks_after_filling, RUNS, RUNS);
    assert_found(leaks_after_a_spike, RUNS, RUNS);
    assert_found(leaks_by_chance, RUNS * 97 / 100, RUNS);
    assert_found(leaks_under_noise, RUNS * 97 / 100, RUNS);
    assert_found(leaks_under_bursts, RUNS * 90 / 100, RUNS);
    assert_found(leaks_under_teeth, RUNS * 90 / 100, RUNS);
}

TEST(trend_is_seldom_found_in_what_fills_or_comes_and_goes) {
    assert_found(swings, 0, 0);
    assert_found(jumps, 0, 0);
    shape *const shapes[] = {fills, fills_ever_slower, saws, jitters, wanders};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        assert_found(shapes[i], 0, RUNS * 3 / 100);
}
