#include "tests/unit/fixture.h"

#include "core/base/clock.h"
#include "core/stream/feed.h"
#include "core/stream/reader.h"

TEST(turn_buckets_hold_what_their_edges_say) {
    for (unsigned bucket = 1; bucket < TURN_BUCKETS; bucket++) {
        assert_int_equal(turn_bucket_of(turn_bucket_start(bucket)), bucket - 1);
        assert_int_equal(turn_bucket_of(turn_bucket_start(bucket) + 1), bucket);
    }
    assert_int_equal(turn_bucket_of(-1), 0);
    assert_int_equal(turn_bucket_of(INT64_MAX), TURN_BUCKETS - 1);
    const int64_t prometheus_ms[] = {5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000};
    for (size_t i = 0; i < COUNT_OF(prometheus_ms); i++) {
        int64_t edge = prometheus_ms[i] * MILLISECOND;
        assert_int_equal(turn_bucket_start(turn_bucket_of(edge) + 1), edge);
    }
}

TEST(took_classes_start_at_their_own_lengths) {
    for (size_t i = 1; i < TOOK_CLASS_COUNT; i++) {
        assert_int_equal(took_class_of(took_classes[i].from_ns), i);
        assert_int_equal(took_class_of(took_classes[i].from_ns - 1), i - 1);
        assert_int_equal(took_class_named(took_classes[i].name), i);
    }
    assert_int_equal(took_class_named("long"), TOOK_CLASS_COUNT);
}

struct truth {
    int64_t counts[TURN_BUCKETS], total_ns;
    turn_list turns;
};

static struct turn made_up_turn(struct fixture *host, int64_t length, uint32_t flags) {
    stack_id stack = fixture_stack(host, "main;serve");
    tags_id tags = model_tag(&host->model, TAG_SPAN, length % 2 ? "get" : "put");
    return (struct turn){.task = fixture_task(host, 100 + (int32_t)(length % 3)),
                         .flags = flags,
                         .start_us = history_end(&host->model.history) * 1000,
                         .length_ns = length,
                         .cpu_ns = length / 3,
                         .stack = stack,
                         .tags = tags,
                         .sample_count = 1,
                         .samples = {{stack, tags, length / 2}}};
}

/* Each tick has a few turns that end, and one that has been running since the start. */
static struct slice *tick_with_turns(struct fixture *host, uint64_t *seed, struct truth *truth) {
    for (size_t i = random_below(seed, 50); i; i--) {
        struct turn turn = made_up_turn(host, (int64_t)random_below(seed, SECOND / 5), 0);
        uint16_t bucket = (uint16_t)turn_bucket_of(turn.length_ns);
        array_push(&host->batch.turns, turn);
        array_push(&host->batch.turn_counts,
                   (struct turn_count){turn.task, turn.tags, bucket, 1, turn.length_ns});
        array_push(&truth->turns, turn);
        truth->counts[bucket]++;
        truth->total_ns += turn.length_ns;
    }
    int64_t age = (history_end(&host->model.history) + 250) * MILLISECOND;
    array_push(&host->batch.turns, made_up_turn(host, age, TURN_RUNNING));
    return fixture_tick(host, 250);
}

static void assert_holds(const struct model *model, struct truth *truth) {
    struct batch sum = {0}, next = {0};
    array_each (slice, &model->history.slices) {
        assert_true(slice_unpack(*slice, SLICE_ALL, &next));
        batch_merge(&sum, &next, &model->catalog);
    }
    struct truth found = {0};
    array_each (count, &sum.turn_counts) {
        found.counts[count->bucket] += count->count;
        found.total_ns += count->total_ns;
    }
    assert_memory_equal(found.counts, truth->counts, sizeof found.counts);
    assert_int_equal(found.total_ns, truth->total_ns);
    assert_int_equal(sum.turns.count, 1 + TURNS_KEPT);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the count was just checked. */
    assert_int_equal(sum.turns.items->flags, TURN_RUNNING);
    assert_int_equal(sum.turns.items->length_ns, sum.to * MILLISECOND);
    turns_keep_slowest(&truth->turns, TURNS_KEPT);
    for (size_t i = 0; i < TURNS_KEPT; i++) {
        const struct turn *got = &sum.turns.items[1 + i], *wanted = &truth->turns.items[i];
        assert_int_equal(task_compare(&got->task, &wanted->task), 0);
        assert_int_equal(got->start_us, wanted->start_us);
        assert_int_equal(got->length_ns, wanted->length_ns);
        assert_int_equal(got->cpu_ns, wanted->cpu_ns);
        assert_int_equal(got->tags, wanted->tags);
        assert_int_equal(got->samples->stack, wanted->stack);
        assert_int_equal(got->samples->value_ns, wanted->length_ns / 2);
    }
    batch_free(&sum);
    batch_free(&next);
}

static bool pass_on(struct feed *feed, struct stream_reader *reader, struct error *error) {
    struct buffer bytes = {0};
    while (feed_next(feed, &bytes))
        continue;
    bool is_good = stream_reader_feed(reader, bytes.items, bytes.count, error);
    array_free(&bytes);
    return is_good;
}

TEST(turns_keep_their_counts_and_their_slowest_through_merging_and_the_stream) {
    struct fixture *host = fixture_host(), *copy = fixture_empty();
    struct truth truth = {0};
    struct feed feed;
    struct stream_reader reader;
    uint64_t seed = 3;
    for (int tick = 0; tick < 100; tick++) {
        tick_with_turns(host, &seed, &truth);
        history_coarsen(&host->model.history, &host->model.catalog);
    }
    stream_reader_init(&reader, &copy->model);
    feed_open(&feed, &host->model, RANGE_ALL);
    for (int tick = 0; tick < 100; tick++) {
        feed_push(&feed, tick_with_turns(host, &seed, &truth));
        assert_true(pass_on(&feed, &reader, &copy->error));
        history_coarsen(&host->model.history, &host->model.catalog);
    }
    assert_true(host->model.history.slices.count < 120);
    assert_holds(&host->model, &truth);
    assert_holds(&copy->model, &truth);
    feed_close(&feed);
    stream_reader_free(&reader);
    array_free(&truth.turns);
    fixture_free(host);
    fixture_free(copy);
}

TEST(turns_with_undefined_ids_or_impossible_numbers_are_refused) {
    for (int fault = 0; fault < 8; fault++) {
        struct fixture *host = fixture_host(), *copy = fixture_empty();
        struct turn turn = made_up_turn(host, MILLISECOND, 0);
        struct turn_count count = {turn.task, turn.tags, 5, 1, 170};
        turn.samples->stack += fault / 2 == 0 ? 999 : 0;
        turn.length_ns *= fault / 2 == 1 ? -1 : 1;
        count.tags = fault / 2 == 2 ? 999 : count.tags;
        count.count *= fault / 2 == 3 ? -1 : 1;
        array_push(&host->batch.turns, turn);
        array_push(&host->batch.turn_counts, count);
        struct feed feed;
        struct stream_reader reader;
        stream_reader_init(&reader, &copy->model);
        bool is_packed = fault % 2;
        if (is_packed)
            fixture_tick(host, 250);
        feed_open(&feed, &host->model, RANGE_ALL);
        if (!is_packed)
            feed_push(&feed, fixture_tick(host, 250));
        assert_false(pass_on(&feed, &reader, &copy->error));
        assert_contains(copy->error.message, "makes no sense");
        feed_close(&feed);
        stream_reader_free(&reader);
        fixture_free(host);
        fixture_free(copy);
    }
}

TEST(turns_leave_the_spans_inside_them_all_their_places) {
    turn_list turns = {0};
    for (int64_t i = 0; i < 4 * TURNS_KEPT; i++)
        array_push(&turns, (struct turn){.flags = i % 2 ? 0 : TURN_IS_SPAN, .length_ns = i});
    turns_keep_slowest(&turns, TURNS_KEPT);
    assert_int_equal(turns.count, 2 * TURNS_KEPT);
    assert_int_equal(array_last(&turns).length_ns, 2 * TURNS_KEPT);
    array_free(&turns);
}

TEST(turns_of_every_kind_fill_a_slice_that_still_unpacks) {
    const uint32_t kinds[] = {0, TURN_RUNNING, TURN_IS_SPAN, TURN_IS_SPAN | TURN_RUNNING};
    struct fixture *host = fixture_host();
    struct batch batch = {0};
    for (int64_t i = 0; i < 2 * (int64_t)TURNS_IN_A_BATCH; i++)
        array_push(&host->batch.turns, made_up_turn(host, MILLISECOND + i, kinds[i % 4]));
    struct slice *slice = fixture_tick(host, 250);
    assert_true(slice_unpack(slice, SLICE_ALL, &batch));
    assert_int_equal(batch.turns.count, TURNS_IN_A_BATCH);
    batch_free(&batch);
    fixture_free(host);
}
