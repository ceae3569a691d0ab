#include "tests/unit/unit.h"

#include "core/collect/holdings.h"

enum { KEYS = 200, STACKS = 4, STEPS = 20000 };

/* What the period's entries add up to for each stack must be what the keys hold. */
static void assert_period_holds(const struct period *period, const struct entry *held) {
    int64_t counts[STACKS] = {0}, values[STACKS] = {0};
    array_each (entry, &period->entries) {
        counts[entry->stack] += entry->count;
        values[entry->stack] += entry->value;
    }
    for (size_t key = 0; key < KEYS; key++) {
        counts[held[key].stack] -= held[key].count;
        values[held[key].stack] -= held[key].value;
    }
    for (size_t stack = 0; stack < STACKS; stack++) {
        assert_int_equal(counts[stack], 0);
        assert_int_equal(values[stack], 0);
    }
}

TEST(holdings_agree_with_a_plain_table) {
    struct holdings holdings = {0};
    struct period period = {0};
    struct entry held[KEYS] = {0};
    uint64_t seed = 1;
    int64_t total = 0;
    for (int step = 0; step < STEPS; step++) {
        size_t index = random_below(&seed, KEYS);
        /* 0 and the largest number are keys too. */
        uint64_t key = index == 1 ? UINT64_MAX : index << 4;
        total -= held[index].value;
        if (random_below(&seed, 2)) {
            held[index] = (struct entry){.stack = (stack_id)random_below(&seed, STACKS),
                                         .track = TRACK_HEAP,
                                         .count = 1 + (int64_t)random_below(&seed, 2),
                                         .value = 1 + (int64_t)random_below(&seed, 3)};
            assert_true(holdings_add(&holdings, key, held[index], &period));
        } else {
            held[index] = (struct entry){0};
            holdings_remove(&holdings, key, &period);
        }
        total += held[index].value;
        assert_int_equal(holdings.total, total);
        if (step % 100 == 0)
            assert_period_holds(&period, held);
    }
    holdings_release(&holdings, &period);
    assert_int_equal(holdings.total, 0);
    assert_period_holds(&period, (struct entry[KEYS]){0});
    period_free(&period);
}

TEST(a_block_freed_at_once_leaves_no_entry) {
    struct holdings holdings = {0};
    struct period period = {0};
    holdings_add(&holdings, 16, (struct entry){.track = TRACK_HEAP, .count = 1, .value = 8},
                 &period);
    holdings_remove(&holdings, 16, &period);
    assert_int_equal(period.entries.count, 0);
    holdings_release(&holdings, &period);
    period_free(&period);
}
