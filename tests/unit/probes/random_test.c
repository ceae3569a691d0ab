#include "tests/unit/unit.h"

#include "probes/base/random.h"
#include "probes/base/state.h"

#include <math.h>

enum { DRAWS = 100000 };

TEST(probes_uniform_numbers_fill_their_range_evenly) {
    enum { BINS = 20 };
    unsigned counts[BINS + 1] = {0};
    self.random = 1;
    for (int i = 0; i < DRAWS; i++) {
        double value = random_uniform();
        assert_true(value > 0 && value <= 1);
        counts[(int)(value * BINS)]++;
    }
    for (int i = 0; i < BINS; i++)
        assert_in_range(counts[i], DRAWS / BINS - 300, DRAWS / BINS + 300);
}

TEST(probes_sampling_intervals_are_the_logarithm_of_a_uniform_number) {
    double sum = 0;
    self.random = 2;
    for (int i = 0; i < DRAWS; i++) {
        uint64_t seed = self.random;
        double expected = -log(random_uniform());
        self.random = seed;
        double interval = random_exponential();
        assert_true(interval >= 0 && fabs(interval - expected) < 1e-7);
        sum += interval;
    }
    assert_true(fabs(sum / DRAWS - 1) < 0.015);
}

/* A sample's weight is the inverse of this, so it is the relative error that counts. */
TEST(probes_sampling_probability_agrees_with_libm) {
    assert_true(sampling_probability(0) == 0);
    for (int step = -300; step < 50; step++) {
        double x = pow(1.1, step);
        assert_true(fabs(sampling_probability(x) / -expm1(-x) - 1) < 1e-8);
    }
}
