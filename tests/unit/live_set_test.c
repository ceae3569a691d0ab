#include "tests/unit/unit.h"

#include "core/collect/sink/live_set.h"

enum { KEYS = 200, STACKS = 4, STEPS = 20000 };

/* What the batch's samples add up to for each stack must be what the keys hold. */
static void assert_batch_holds(const struct batch *batch, const struct sample *held) {
    int64_t counts[STACKS] = {0}, values[STACKS] = {0};
    array_each (sample, &batch->samples) {
        counts[sample->stack] += sample->count;
        values[sample->stack] += sample->value;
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

TEST(a_live_set_agrees_with_a_plain_table) {
    struct live_set set = {0};
    struct batch batch = {0};
    struct sample held[KEYS] = {0};
    uint64_t seed = 1;
    int64_t total = 0;
    for (int step = 0; step < STEPS; step++) {
        size_t index = random_below(&seed, KEYS);
        /* 0 and the largest number are keys too. */
        uint64_t key = index == 1 ? UINT64_MAX : index << 4;
        total -= held[index].value;
        if (random_below(&seed, 2)) {
            held[index] = (struct sample){.stack = (stack_id)random_below(&seed, STACKS),
                                          .track = TRACK_HEAP,
                                          .count = 1 + (int64_t)random_below(&seed, 2),
                                          .value = 1 + (int64_t)random_below(&seed, 3)};
            assert_true(live_set_add(&set, (struct live_entry){key, held[index]}, &batch));
        } else {
            held[index] = (struct sample){0};
            live_set_remove(&set, key, &batch);
        }
        total += held[index].value;
        assert_int_equal(set.total, total);
        if (step % 100 == 0)
            assert_batch_holds(&batch, held);
    }
    live_set_release(&set, &batch);
    assert_int_equal(set.total, 0);
    assert_batch_holds(&batch, (struct sample[KEYS]){0});
    batch_free(&batch);
}

TEST(a_block_freed_at_once_leaves_no_sample) {
    struct live_set set = {0};
    struct batch batch = {0};
    live_set_add(&set, (struct live_entry){16, {.track = TRACK_HEAP, .count = 1, .value = 8}},
                 &batch);
    live_set_remove(&set, 16, &batch);
    assert_int_equal(batch.samples.count, 0);
    live_set_release(&set, &batch);
    batch_free(&batch);
}
