#include "tests/unit/unit.h"

#include "core/collect/sink/lockstep.h"

enum { WORDS = 32, STACK_START = 0x7000, CALLER = 20 };

/* A stack whose caller's slot says where the thread is; the words below it are busy too. */
static void fill(uint64_t words[WORDS], uint64_t *seed, double share_elsewhere) {
    for (size_t i = 0; i < WORDS; i++)
        words[i] = i < 8 ? random_below(seed, 2) : i;
    words[CALLER] = random_fraction(seed) < share_elsewhere;
}

/* The comparisons that it takes to notice; 0 for never. */
static int noticed_after(uint64_t seed, double at_ticks, double between_ticks, int limit) {
    struct lockstep lockstep = {0};
    uint64_t words[WORDS];
    struct stack_memory stack = {(const uint8_t *)words, STACK_START, sizeof words};
    for (int count = 1; count <= limit; count++) {
        fill(words, &seed, at_ticks);
        if (lockstep_sample(&lockstep, &stack))
            return count;
        fill(words, &seed, between_ticks);
        lockstep_read_between_ticks(&lockstep, words);
    }
    return 0;
}

TEST(lockstep_is_noticed_where_samples_miss_a_quarter) {
    for (uint64_t seed = 1; seed <= 50; seed++) {
        assert_int_not_equal(noticed_after(seed, 0, 0.25, 600), 0);
        assert_int_not_equal(noticed_after(seed, 1, 0.25, 100), 0);
    }
}

TEST(lockstep_is_not_claimed_of_fair_samples_or_of_a_slight_skew) {
    for (uint64_t seed = 1; seed <= 10; seed++) {
        assert_int_equal(noticed_after(seed, 0.09 * (double)seed, 0.09 * (double)seed, 10000), 0);
        assert_int_equal(noticed_after(seed, 0, 0.03, 10000), 0);
    }
}
