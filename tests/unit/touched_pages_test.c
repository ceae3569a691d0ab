#include "tests/unit/unit.h"

#include "core/collect/sink/touched_pages.h"

enum { PAGE = 4096, PAGES = 1 << 17, OLD_MEMORY = 64 << 20, MIB = 1 << 20 };
enum { LEAK = 10, CHURN, COPY, UNEXPLAINED, STACKS };

/* A made-up process, whose faults are sampled as the kernel does it. */
struct host {
    struct touched_pages touched;
    struct batch batch;
    bool is_present[PAGES];
    int64_t memory, period, faults, shown[STACKS];
    uint64_t seed;
};

static struct host *host_new(int64_t period) {
    struct host *host = memory_zeroed(1, sizeof *host);
    host->period = period;
    host->seed = (uint64_t)period;
    touched_pages_begin(&host->touched, host->memory = OLD_MEMORY);
    return host;
}

static void touch(struct host *host, stack_id stack, size_t first, size_t count) {
    for (size_t page = first; page < first + count; page++) {
        host->memory += host->is_present[page] ? 0 : PAGE;
        host->is_present[page] = true;
        if (++host->faults % host->period == 0)
            touched_pages_add(&host->touched, page * PAGE,
                              (struct sample){.stack = stack,
                                              .count = host->period,
                                              .value = host->period * PAGE});
    }
}

static void give_back(struct host *host, size_t first, size_t count) {
    for (size_t page = first; page < first + count; page++) {
        host->memory -= host->is_present[page] ? PAGE : 0;
        host->is_present[page] = false;
    }
}

static enum page_state find(void *context, uint64_t address) {
    return ((struct host *)context)->is_present[address / PAGE] ? PAGE_HELD : PAGE_GONE;
}

static void read_batch(struct host *host) {
    array_each (sample, &host->batch.samples)
        host->shown[sample->stack] += sample->value;
    batch_clear(&host->batch);
}

static void tick(struct host *host, int times) {
    while (times--)
        touched_pages_tick(&host->touched, host->memory, (struct page_lookup){find, host},
                           (struct sample){.stack = UNEXPLAINED}, &host->batch);
    read_batch(host);
}

static void host_free(struct host *host) {
    touched_pages_release(&host->touched, &host->batch);
    read_batch(host);
    for (size_t stack = 0; stack < STACKS; stack++)
        assert_int_equal(host->shown[stack], 0);
    batch_free(&host->batch);
    free(host);
}

TEST(touched_pages_credit_a_leak_and_not_the_churn_beside_it) {
    static const int64_t periods[] = {1, 17, 67, 211};
    for (size_t i = 0; i < COUNT_OF(periods); i++) {
        struct host *host = host_new(periods[i]);
        size_t leaked = 0;
        for (int ticks = 0; ticks < 60; ticks++) {
            for (int round = 0; round < 8; round++) {
                give_back(host, 0, 2048);
                touch(host, CHURN, 0, 2048 - random_below(&host->seed, 64));
                touch(host, LEAK, 2048 + leaked, 32);
                leaked += 32;
            }
            /* Most ticks find its buffer in place. */
            if (ticks % 4 == 0)
                give_back(host, 0, 2048);
            tick(host, 1);
            assert_in_range(host->shown[CHURN], 0,
                            ticks < 2 ? 9 * MIB : 2 * MIB + leaked * PAGE / 4);
        }
        assert_in_range(host->shown[LEAK], leaked * PAGE * 3 / 4, leaked * PAGE + 8 * MIB);
        host_free(host);
    }
}

TEST(touched_pages_keep_their_credit_until_they_go) {
    struct host *host = host_new(1);
    touch(host, LEAK, 0, 1024);
    tick(host, 1);
    host->memory -= OLD_MEMORY / 2;
    tick(host, 10);
    assert_int_equal(host->shown[LEAK], 4 * MIB);
    touch(host, LEAK, 1024, 1024);
    tick(host, 1);
    assert_int_equal(host->shown[LEAK], 8 * MIB);
    give_back(host, 0, 2048);
    tick(host, 20);
    assert_int_equal(host->shown[LEAK], 0);
    host_free(host);
}

TEST(touched_pages_give_no_credit_for_copies_after_a_fork) {
    struct host *host = host_new(1);
    memset(host->is_present, true, 4096);
    for (size_t i = 0; i < 16; i++) {
        touch(host, COPY, i * 256, 256);
        touch(host, LEAK, 4096 + i * 64, 64);
        tick(host, 1);
    }
    assert_int_equal(host->shown[LEAK], 4 * MIB);
    assert_int_equal(host->shown[COPY], 0);
    host_free(host);
}

TEST(touched_pages_show_growth_that_no_sample_explains) {
    struct host *host = host_new(1);
    host->memory += 20 * MIB;
    tick(host, 10);
    assert_in_range(host->shown[UNEXPLAINED], 19 * MIB, 20 * MIB);
    host_free(host);
}

TEST(touched_pages_stay_few_and_keep_their_sum) {
    struct host *host = host_new(1);
    for (size_t page = 0; page < PAGES; page += 1024) {
        touch(host, LEAK, page, 1024);
        tick(host, 1);
        assert_in_range(host->touched.pages.count, 1, TOUCHED_MAX_PAGES);
    }
    assert_int_equal(host->shown[LEAK], (int64_t)PAGES * PAGE);
    give_back(host, 0, PAGES / 2);
    tick(host, 100);
    assert_in_range(host->shown[LEAK], (int64_t)PAGES * PAGE * 2 / 5, (int64_t)PAGES * PAGE / 2);
    host_free(host);
}
