#include "tests/unit/fixture.h"

#include "core/analysis/readings.h"
#include "core/analysis/threads.h"

enum { MINUTE_MS = 60000, HOUR_MS = 60 * MINUTE_MS };

static int64_t random_time(uint64_t *seed, const struct fixture *host) {
    return (int64_t)random_below(seed, (size_t)history_end(&host->model.history) + 1);
}

static void assert_ranges_add_up(struct fixture *host, uint64_t *seed) {
    for (int round = 0; round < 40; round++) {
        int64_t a = random_time(seed, host), b = random_time(seed, host);
        int64_t from = MIN(a, b), to = MAX(a, b);
        int64_t middle = from + (int64_t)random_below(seed, (size_t)(to - from) + 1);
        assert_int_equal(fixture_total(host, "wall", (struct range){from, middle}) +
                             fixture_total(host, "wall", (struct range){middle, to}),
                         fixture_total(host, "wall", (struct range){from, to}));
    }
}

TEST(history_ranges_add_up_before_and_after_coarsening) {
    struct fixture *host = fixture_host();
    struct history *history = &host->model.history;
    uint64_t seed = 5;
    history->held_from = 0;
    fixture_run(host, &seed, 3000, 250);
    assert_int_equal(history->slices.count, 3000);
    assert_ranges_add_up(host, &seed);
    int64_t total = fixture_total(host, "wall", RANGE_ALL);
    history->held_from = RANGE_END;
    fixture_tick(host, 1000);
    history_coarsen(history, &host->model.catalog);
    assert_in_range(history->slices.count, 600, 700);
    assert_ranges_add_up(host, &seed);
    assert_int_equal(fixture_total(host, "wall", RANGE_ALL), total);
    fixture_free(host);
}

TEST(history_never_merges_across_a_seam) {
    for (size_t budget = 100; budget <= 1000000; budget *= 100) {
        struct fixture *host = fixture_host();
        struct history *history = &host->model.history;
        uint64_t seed = budget;
        struct range before[HISTORY_SEAMS];
        int64_t totals[HISTORY_SEAMS];
        history->budget = budget;
        for (size_t i = 0; i < HISTORY_SEAMS; i++) {
            fixture_run(host, &seed, 7, 250);
            history->seams[i] = history_end(history);
            before[i] = (struct range){0, history->seams[i]};
            totals[i] = fixture_total(host, "wall", before[i]);
        }
        fixture_run(host, &seed, 3000, 250);
        assert_true(history->slices.count <= (budget == 100 ? HISTORY_SEAMS + 2 : 700));
        for (size_t i = 0; i < HISTORY_SEAMS; i++) {
            assert_int_equal(history_snap(history, before[i]).to, before[i].to);
            assert_int_equal(fixture_total(host, "wall", before[i]), totals[i]);
        }
        fixture_free(host);
    }
}

TEST(history_keeps_totals_under_a_tiny_budget) {
    struct fixture *tight = fixture_host(), *roomy = fixture_host();
    tight->model.history.budget = 4000;
    fixture_run(tight, &(uint64_t){6}, 1000, 250);
    fixture_run(roomy, &(uint64_t){6}, 1000, 250);
    assert_true(tight->model.history.bytes <= 4000 && roomy->model.history.bytes > 40000);
    assert_same_profiles(tight, roomy);
    struct readings readings;
    readings_of_range(&tight->model, RANGE_ALL, 0, &readings);
    assert_int_equal(readings.values[SERIES_CPU], 1000 * INT64_C(3000000));
    assert_int_equal(readings.values[SERIES_RSS], 4096 + 999 * 250);
    fixture_free(tight);
    fixture_free(roomy);
}

TEST(history_is_detailed_for_ten_minutes_and_bounded_after_thirty_hours) {
    struct fixture *host = fixture_host();
    const struct history *history = &host->model.history;
    uint64_t seed = 7;
    /* Long ticks get through the first hours quickly; they are merged like any others. */
    fixture_run(host, &seed, 30 * HOUR_MS / 30000, 30000);
    fixture_run(host, &seed, 11 * MINUTE_MS / 250, 250);
    int64_t now = history_end(history), reached = 0;
    array_each (slice, &history->slices) {
        int64_t length = (*slice)->to - (*slice)->from;
        assert_int_equal((*slice)->from, reached);
        reached = (*slice)->to;
        assert_true(length <= 1000 || reached <= now - 10 * MINUTE_MS);
        assert_true(length <= 5 * MINUTE_MS || reached <= now - 24 * HOUR_MS);
    }
    assert_true(history->slices.items[0]->to >= 6 * HOUR_MS);
    assert_in_range(history->slices.count, 1000, 1500);
    fixture_free(host);
}

TEST(history_crop_keeps_the_state_at_its_start) {
    struct fixture *host = fixture_host();
    fixture_run(host, &(uint64_t){8}, 40, 250);
    struct range range = {4000, 7000}, before = {0, 4000};
    int64_t cpu = fixture_total(host, "cpu", range), heap = fixture_total(host, "heap", range),
            heap_before = fixture_total(host, "heap", before);
    assert_true(cpu > 0 && heap > heap_before && heap_before > 0);
    history_crop(&host->model.history, range, &host->model.catalog);
    assert_int_equal(fixture_total(host, "cpu", RANGE_ALL), cpu);
    assert_int_equal(fixture_total(host, "heap", RANGE_ALL), heap);
    assert_int_equal(fixture_total(host, "heap", before), heap_before);
    assert_int_equal(fixture_total(host, "threads", before), 2);
    struct range covered = history_snap(&host->model.history, RANGE_ALL);
    assert_true(covered.from == 4000 && covered.to == 7000);
    fixture_free(host);
}

static void assert_tally_is_fresh(struct tally *kept, const struct model *model,
                                  const struct tally_key *tally_key) {
    struct tally fresh = {0};
    tally_update(&fresh, model, tally_key);
    tally_update(kept, model, tally_key);
    assert_int_equal(kept->rows.count, fresh.rows.count);
    for (size_t i = 0; i < fresh.rows.count; i++) {
        const struct tally_row *a = &kept->rows.items[i], *b = &fresh.rows.items[i];
        assert_true(a->stack == b->stack && a->value == b->value && a->waiting == b->waiting);
    }
    tally_free(&fresh);
}

TEST(tally_added_up_in_steps_equals_a_fresh_one) {
    struct fixture *host = fixture_host();
    struct tally kept = {0};
    uint64_t seed = 4;
    size_t steps = 0;
    fixture_run(host, &seed, 40, 250);
    fixture_select(host, "wall", NULL);
    struct tally_key tally_key = {*dataset_measure(&host->query.dataset), RANGE_ALL};
    /* The deadline has passed, so each call adds one slice. */
    while (!tally_add_up(&kept, &host->model, &tally_key, 0))
        assert_true(++steps < host->model.history.slices.count);
    assert_true(steps > 10);
    assert_tally_is_fresh(&kept, &host->model, &tally_key);
    for (size_t stop = 1; stop < steps; stop += 5) {
        tally_free(&kept);
        for (size_t step = 0; step < stop; step++)
            tally_add_up(&kept, &host->model, &tally_key, 0);
        fixture_run(host, &seed, 3, 250);
        assert_tally_is_fresh(&kept, &host->model, &tally_key);
    }
    tally_free(&kept);
    fixture_free(host);
}

TEST(tally_kept_through_moves_and_coarsening_equals_a_fresh_one) {
    static const char *const types[] = {"wall", "heap", "cpu", "threads"};
    struct fixture *host = fixture_host();
    host->model.history.budget = 12000;
    struct tally kept = {0};
    struct tally_key tally_key = {0};
    uint64_t seed = 9;
    fixture_run(host, &seed, 100, 250);
    for (int round = 0; round < 1500; round++) {
        fixture_run(host, &seed, random_below(&seed, 3), 250);
        if (round % 50 == 0) {
            fixture_select(host, types[random_below(&seed, COUNT_OF(types))], NULL);
            tally_key = (struct tally_key){.measure = *dataset_measure(&host->query.dataset),
                                           .range = {random_time(&seed, host) / 2, RANGE_END},
                                           .as_change = random_below(&seed, 2)};
        }
        if (random_below(&seed, 20) == 0)
            tally_key.filter.thread = tally_key.filter.thread ? NAME_NONE : host->model.host.name;
        tally_key.range.from += (int64_t)random_below(&seed, 2001) - 1000;
        tally_key.range.to =
            history_end(&host->model.history) - (int64_t)random_below(&seed, 3) * 900;
        assert_tally_is_fresh(&kept, &host->model, &tally_key);
    }
    tally_free(&kept);
    fixture_free(host);
}
