/* The table of sampled blocks, which the probes write and the collector reads. */
#include "tests/unit/unit.h"

#include "probes/protocol/collector_protocol.h"

enum { BUCKETS = 256, SLOTS = BUCKETS * HEAP_BUCKET_SLOTS };

static struct heap_bucket table[BUCKETS];

static bool insert(uint64_t address) {
    _Atomic uint64_t *slot = heap_table_find(table, BUCKETS, address, 0);
    if (slot)
        *slot = address;
    return slot;
}

TEST(probes_heap_table_holds_exactly_the_blocks_that_are_live) {
    bool is_live[SLOTS / 2] = {false};
    uint64_t seed = 1;
    memset(table, 0, sizeof table);
    for (int step = 0; step < 50000; step++) {
        size_t block = random_below(&seed, SLOTS / 2);
        uint64_t address = 0x7f0000000000 + block * 48;
        _Atomic uint64_t *slot = heap_table_find(table, BUCKETS, address, address);
        assert_int_equal(slot != NULL, is_live[block]);
        if (slot)
            *slot = 0;
        else
            assert_true(insert(address));
        is_live[block] = !slot;
    }
}

/* The probes start to thin their samples once a quarter of it is in use. */
TEST(probes_heap_table_fills_to_a_third_whatever_the_stride_of_addresses) {
    for (uint64_t stride = 16; stride <= 1 << 26; stride *= 2) {
        memset(table, 0, sizeof table);
        for (uint64_t i = 0; i < SLOTS / 3; i++)
            assert_true(insert(0x550000000010 + i * stride));
    }
}

TEST(probes_heap_table_that_is_full_refuses_and_overwrites_nothing) {
    size_t count = 0, found = 0;
    memset(table, 0, sizeof table);
    for (uint64_t i = 1; i <= 8 * SLOTS; i++)
        count += insert(i * 16);
    for (uint64_t i = 1; i <= 8 * SLOTS; i++)
        found += heap_table_find(table, BUCKETS, i * 16, i * 16) != NULL;
    assert_int_equal(count, SLOTS);
    assert_int_equal(found, SLOTS);
}
