#include "tests/unit/fixture.h"

#include "core/analysis/slow_turns.h"
#include "core/analysis/turn_coverage.h"
#include "core/analysis/turn_summary.h"
#include "core/analysis/turn_totals.h"
#include "core/base/clock.h"

static void update(struct slow_turns *slow, struct fixture *host, struct turn_query query) {
    query.model = &host->model;
    query.range = query.range.to ? query.range : RANGE_ALL;
    slow_turns_update(slow, &query);
}

static int compare_lengths(const void *left, const void *right) {
    return ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

TEST(turn_figures_match_the_lengths_however_history_merges) {
    for (uint64_t seed = 1; seed <= 5; seed++) {
        struct fixture *host = fixture_host();
        struct slow_turns slow = {0};
        struct turn_totals before = {0}, totals;
        ARRAY(int64_t) lengths = {0};
        uint64_t state = seed;
        for (int tick = 0; tick < 120; tick++) {
            for (size_t i = random_below(&state, 40); i; i--) {
                int64_t length =
                    1 + (int64_t)random_below(&state, 2000u << random_below(&state, 16));
                array_push(&lengths, length);
                fixture_turn(host, 101, NULL, "main;serve", length, 0);
            }
            fixture_tick(host, 1000);
            history_coarsen(&host->model.history, &host->model.catalog);
            turn_totals_add_up(&totals, &host->model, 0);
            for (size_t bucket = 0; bucket < TURN_BUCKETS; bucket++)
                assert_true(totals.turns.counts[bucket] >= before.turns.counts[bucket]);
            before = totals;
        }
        array_sort(&lengths, compare_lengths);
        update(&slow, host, (struct turn_query){.limit = 10});
        assert_int_equal(slow.histogram.count, lengths.count);
        assert_int_equal(totals.turns.count, lengths.count);
        assert_int_equal(slow.histogram.max_ns, array_last(&lengths));
        for (int percentile = 1; percentile <= 100; percentile++) {
            int64_t truth = lengths.items[(lengths.count * (size_t)percentile + 99) / 100 - 1];
            assert_int_equal(turn_bucket_of(turn_histogram_percentile(&slow.histogram, percentile)),
                             turn_bucket_of(truth));
        }
        assert_int_equal(slow.slowest.count, 10);
        for (size_t i = 0; i < 10; i++)
            assert_int_equal(slow.slowest.items[i].length_ns, lengths.items[lengths.count - 1 - i]);
        assert_int_equal(slow.forgotten, 0);
        for (size_t limit = 1; limit <= TURN_MAX_BARS; limit++) {
            struct turn_bar bars[TURN_MAX_BARS];
            size_t count = turn_histogram_bars(&slow.histogram, limit, bars), seen = 0;
            assert_in_range(count, 1, limit);
            for (size_t i = 0; i < count; i++) {
                size_t up_to = array_count_leading(length, &lengths, *length <= bars[i].to_ns);
                assert_int_equal(bars[i].count, up_to - seen);
                seen = up_to;
            }
            assert_int_equal(seen, lengths.count);
        }
        array_free(&lengths);
        slow_turns_free(&slow);
        fixture_free(host);
    }
}

TEST(turn_that_hangs_is_the_slowest_and_counts_once) {
    struct fixture *host = fixture_host();
    struct slow_turns slow = {0};
    fixture_turn(host, 102, NULL, "main;quick", 2 * MILLISECOND, 0);
    for (int64_t second = 1; second <= 3; second++) {
        fixture_turn(host, 101, NULL, "main;hang", second * SECOND, TURN_RUNNING)->start_us = 0;
        fixture_tick(host, 1000);
    }
    update(&slow, host, (struct turn_query){0});
    assert_int_equal(slow.histogram.count, 2);
    assert_int_equal(slow.histogram.max_ns, 3 * SECOND);
    assert_int_equal(slow.slowest.count, 2);
    assert_string_equal(turn_length_text(slow.slowest.items).text, "3.00s+");
    struct turn followed = slow.slowest.items[0];

    fixture_turn(host, 101, NULL, "main;hang", 3500 * MILLISECOND, 0)->start_us = 0;
    fixture_tick(host, 1000);
    update(&slow, host, (struct turn_query){0});
    assert_int_equal(slow.histogram.count, 2);
    assert_string_equal(turn_length_text(slow.slowest.items).text, "3.50s");
    slow_turns_follow(&host->model, &followed);
    assert_string_equal(turn_length_text(&followed).text, "3.50s");
    update(&slow, host, (struct turn_query){.range = {1000, 2000}});
    assert_int_equal(slow.histogram.count, 1);
    assert_int_equal(slow.histogram.max_ns, 2 * SECOND);
    slow_turns_free(&slow);
    fixture_free(host);
}

TEST(turn_estimates_are_listed_but_make_no_percentile) {
    struct fixture *host = fixture_host();
    struct slow_turns slow = {0};
    fixture_turn(host, 101, NULL, "main;away", SECOND, TURN_ESTIMATED);
    fixture_turn(host, 102, NULL, "main;away", 2 * SECOND, TURN_ESTIMATED | TURN_RUNNING);
    fixture_tick(host, 2000);
    update(&slow, host, (struct turn_query){0});
    assert_int_equal(slow.histogram.count, 0);
    assert_int_equal(slow.histogram.max_ns, 2 * SECOND);
    assert_int_equal(slow.slowest.count, 2);
    struct error gap;
    host->model.host.has_probes = false;
    assert_false(turn_coverage_is_whole(&host->model, RANGE_ALL, 0, &gap));
    assert_contains(gap.message, "from outside");
    slow_turns_free(&slow);
    fixture_free(host);
}

TEST(turn_and_the_span_inside_it_are_one_request) {
    struct fixture *host = fixture_host();
    struct slow_turns slow = {0};
    struct tag_filter tags = {0};
    for (int i = 0; i < 3; i++) {
        fixture_turn(host, 101, "cart", "main;cart", 2 * MILLISECOND, 0)->start_us = i * 10000;
        fixture_turn(host, 101, NULL, "main;cart", 2100 * MICROSECOND, 0)->start_us = i * 10000;
    }
    fixture_turn(host, 101, "pay", "main;pay", 60 * MILLISECOND, 0)->start_us = 100000;
    fixture_turn(host, 101, NULL, "main;pay", 61 * MILLISECOND, 0)->start_us = 100000;
    fixture_turn(host, 101, NULL, "main;chore", 90 * MILLISECOND, 0)->start_us = 500000;
    fixture_turn(host, 101, NULL, "", 3 * MILLISECOND, 0)->sample_count = 0;
    fixture_turn(host, 100, NULL, "main;accept", 5 * MILLISECOND, 0);
    fixture_tick(host, 1000);

    update(&slow, host, (struct turn_query){.group_key = "span"});
    assert_int_equal(slow.histogram.count, 5);
    assert_string_equal(slow_turns_noun(&slow), "turns and spans");
    assert_int_equal(slow.slowest.count, 6);
    assert_string_equal(model_leaf_name(&host->model, slow.slowest.items[0].stack), "chore");
    assert_string_equal(turn_span_name(&host->model, &slow.slowest.items[1]), "pay");
    assert_int_equal(slow.groups.count, 3);
    assert_string_equal(names_text(&slow.group_names, slow.groups.items[0].name), "[pay]");
    assert_string_equal(names_text(&slow.group_names, slow.groups.items[2].name), "[cart]");
    assert_int_equal(slow.groups.items[2].histogram.count, 3);

    assert_true(tag_filter_add(&tags, "span=cart", &host->error));
    update(&slow, host, (struct turn_query){.filter.tags = &tags});
    assert_int_equal(slow.histogram.count, 3);
    assert_int_equal(slow.histogram.max_ns, 2 * MILLISECOND);
    tag_filter_clear(&tags);
    assert_true(tag_filter_add(&tags, "span=^$", &host->error));
    update(&slow, host, (struct turn_query){.filter.tags = &tags});
    assert_int_equal(slow.histogram.count, 7);
    assert_int_equal(slow.slowest.count, 7);
    tag_filter_clear(&tags);

    assert_true(slower_than_parse(&tags.slower_than, "60.5", &host->error));
    update(&slow, host, (struct turn_query){.filter.tags = &tags});
    assert_int_equal(slow.histogram.count, 5);
    assert_int_equal(slow.slowest.count, 1);
    slow_turns_free(&slow);
    fixture_free(host);
}

TEST(turns_that_history_dropped_are_owned_up_to) {
    struct fixture *host = fixture_host();
    struct slow_turns slow = {0};
    for (int i = 0; i < TURNS_KEPT + 8; i++)
        fixture_turn(host, 101, NULL, "main;slow", 50 * MILLISECOND, 0);
    fixture_tick(host, 1000);
    fixture_turn(host, 101, NULL, "main;quick", 2 * MILLISECOND, 0);
    fixture_tick(host, 1000);
    update(&slow, host, (struct turn_query){0});
    assert_int_equal(slow.slowest.count, TURNS_KEPT + 1);
    assert_int_equal(slow.forgotten, 8);
    update(&slow, host, (struct turn_query){.limit = 3});
    assert_int_equal(slow.omitted, TURNS_KEPT - 2);
    slow_turns_free(&slow);
    fixture_free(host);
}

TEST(turn_threshold_is_rounded_down_and_splits_the_samples) {
    struct fixture *host = fixture_host();
    struct tag_filter tags = {0};
    fixture_count(host, TRACK_CPU, 101, "outside", 1000);
    for (size_t i = 0; i < TOOK_CLASS_COUNT; i++) {
        host->tags = model_tag(&host->model, TAG_TOOK, took_classes[i].name);
        fixture_count(host, TRACK_CPU, 101, i < 5 ? "ordinary" : "slow", MILLISECOND);
    }
    fixture_tick(host, 1000);
    host->query.filter.tags = &tags;
    assert_true(slower_than_parse(&tags.slower_than, "49.9", &host->error));
    assert_string_equal(slower_than_describe(&tags.slower_than).message,
                        "20 ms or more (49.9 rounded down)");
    fixture_select(host, "cpu", NULL);
    assert_int_equal(host->selection.total, 9 * MILLISECOND);

    host->query.base = host->query.dataset;
    host->query.is_against_ordinary = true;
    selection_update(&host->selection, &host->query);
    assert_int_equal(host->selection.total, 9 * MILLISECOND);
    assert_int_equal(host->selection.base_total, 5 * MILLISECOND);
    host->query.base.model = NULL;

    assert_true(slower_than_parse(&tags.slower_than, "50ms", &host->error));
    assert_string_equal(slower_than_describe(&tags.slower_than).message, "50 ms or more");
    selection_update(&host->selection, &host->query);
    assert_int_equal(host->selection.total, 8 * MILLISECOND);
    const char *const bad[] = {"", "-1", "nan", "inf", "5s", "ms", "1e99"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(slower_than_parse(&tags.slower_than, bad[i], &host->error));
    fixture_free(host);
}

TEST(turn_chart_has_each_slice_s_own_figures) {
    struct fixture *host = fixture_host();
    for (int i = 0; i < 199; i++)
        fixture_turn(host, 101, NULL, "main", 200 * MICROSECOND, 0);
    fixture_turn(host, 102, NULL, "main", 70 * MILLISECOND, 0);
    fixture_tick(host, 1000);
    fixture_tick(host, 1000);
    struct readings list[] = {{.range = {0, 1000}}, {.range = {1000, 2000}}};
    slow_turns_chart(&host->model, &(struct sample_filter){0}, list, 2);
    assert_int_equal(list[0].turn_ns[TURN_P50], 200 * MICROSECOND);
    assert_int_equal(list[0].turn_ns[TURN_P99], 200 * MICROSECOND);
    assert_int_equal(list[0].turn_ns[TURN_MAX], 70 * MILLISECOND);
    assert_int_equal(list[1].turn_ns[TURN_MAX], 0);
    slow_turns_chart(&host->model, &(struct sample_filter){.tid = 101}, list, 2);
    assert_int_equal(list[0].turn_ns[TURN_MAX], 200 * MICROSECOND);
    fixture_free(host);
}
