#include "tests/unit/fixture.h"

#include "core/analysis/threads.h"
#include "core/formats/merge.h"
#include "core/stream/feed.h"

#include <stdio.h>

static tags_id pair(struct model *model, const char *route, const char *user) {
    tags_id first = model_tag(model, "route", route);
    return tags_union(&model->tags, first, model_tag(model, "user", user));
}

static const char *value_of(const struct model *model, tags_id tags, const char *key) {
    return model_text(model, tags_value(&model->tags, tags, names_find(&model->names, key)));
}

static struct fixture *shop(void) {
    struct fixture *host = fixture_host();
    const struct {
        const char *route, *user, *frames;
        int32_t tid;
        int64_t microseconds;
    } samples[] = {{"/cart", "ann", "main;list", 100, 1},
                   {"/cart", "bob", "main;list", 101, 2},
                   {"/pay", "ann", "main;list", 101, 4},
                   {"/pay", "", "main;charge", 101, 8},
                   {"", "", "main", 100, 16}};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        host->tags = pair(&host->model, samples[i].route, samples[i].user);
        fixture_count(host, TRACK_CPU, samples[i].tid, samples[i].frames,
                      1000 * samples[i].microseconds);
    }
    fixture_tick(host, 250);
    fixture_select(host, "cpu", NULL);
    return host;
}

static int64_t total_with(struct fixture *host, const char *first, const char *second) {
    struct tag_filter filter = {0};
    assert_true(tag_filter_add(&filter, first, &host->error));
    assert_true(!second || tag_filter_add(&filter, second, &host->error));
    host->query.filter.tags = &filter;
    selection_update(&host->selection, &host->query);
    host->query.filter.tags = NULL;
    tag_filter_clear(&filter);
    return host->selection.total / 1000;
}

TEST(tags_are_one_set_in_any_order_and_the_later_value_wins) {
    struct fixture *host = fixture_empty();
    struct model *model = &host->model;
    uint64_t seed = 7;
    const char *const keys[] = {"a", "b", "c", "d"}, *const values[] = {"", "x", "y"};
    tags_id by_content[3 * 3 * 3 * 3] = {0};
    for (size_t round = 0; round < 2000; round++) {
        struct tag list[6];
        size_t count = random_below(&seed, COUNT_OF(list) + 1), last[COUNT_OF(keys)] = {0};
        for (size_t i = 0; i < count; i++) {
            size_t key = random_below(&seed, COUNT_OF(keys));
            last[key] = random_below(&seed, COUNT_OF(values));
            list[i] = tags_make(&model->tags, &model->names, keys[key], values[last[key]]);
        }
        tags_id id = tags_intern(&model->tags, list, count);
        size_t content = 0;
        for (size_t key = 0; key < COUNT_OF(keys); key++) {
            assert_string_equal(value_of(model, id, keys[key]), values[last[key]]);
            content = content * COUNT_OF(values) + last[key];
        }
        assert_int_equal(id, by_content[content] ?: (by_content[content] = id));
    }
    assert_int_equal(by_content[0], TAGS_NONE);
    assert_int_equal(tags_union(&model->tags, pair(model, "/a", "ann"), pair(model, "/b", "")),
                     pair(model, "/b", "ann"));
    fixture_free(host);
}

TEST(tags_past_their_limits_become_other_and_take_no_more_room) {
    struct fixture *host = fixture_empty();
    struct model *model = &host->model;
    char text[32], other[32];
    for (int i = 0; i < 3 * TAGS_MAX_VALUES; i++) {
        snprintf(text, sizeof text, "user %d", i);
        assert_string_equal(value_of(model, model_tag(model, "user", text), "user"),
                            i < TAGS_MAX_VALUES ? text : "[other]");
    }
    assert_string_equal(value_of(model, model_tag(model, "user", "user 5"), "user"), "user 5");
    assert_in_range(model->names.texts.count, TAGS_MAX_VALUES, TAGS_MAX_VALUES + 5);
    assert_false(tag_key_check(model, "user", &host->error));
    assert_contains(host->error.message, "too many values");

    tags_id last = TAGS_NONE;
    for (int i = 0; i < 2 * TAGS_MAX_SETS; i++) {
        snprintf(text, sizeof text, "/%d", i % 1000);
        snprintf(other, sizeof other, "user %d", i / 1000);
        last = pair(model, text, other);
    }
    last = tags_union(&model->tags, last, model_tag(model, TAG_STATE, "poll"));
    assert_string_equal(value_of(model, last, "route"), "[other]");
    assert_string_equal(value_of(model, last, TAG_STATE), "poll");
    assert_false(model->tags.has_overflowed);

    for (int i = 0; i < 2 * TAGS_MAX_KEYS; i++) {
        snprintf(text, sizeof text, "key %d", i);
        assert_int_equal(model_tag(model, text, "x") != TAGS_NONE, i < TAGS_MAX_KEYS - 3);
    }
    assert_false(tag_key_check(model, TAG_STATE, &host->error));
    assert_contains(host->error.message, "some samples lack tags");
    fixture_free(host);
}

TEST(tags_filter_and_group_a_selection) {
    struct fixture *host = shop();
    assert_int_equal(total_with(host, "route=cart", NULL), 1 + 2);
    assert_int_equal(total_with(host, "route=^/pay$", NULL), 4 + 8);
    assert_int_equal(total_with(host, "route=pay", "user=ANN|ann"), 4);
    assert_int_equal(total_with(host, "user=.*", NULL), 1 + 2 + 4);
    assert_int_equal(total_with(host, "user=^$", NULL), 8 + 16);
    assert_int_equal(total_with(host, "thread=work", "route=cart"), 2);
    assert_int_equal(total_with(host, "tid=^100$", NULL), 1 + 16);
    assert_int_equal(total_with(host, "missing=.", NULL), 0);
    host->query.group_key = "user";
    assert_folded(host, "[ann];main;list 5\n[bob];main;list 2\n[no user];main 16\n"
                        "[no user];main;charge 8\n");
    assert_false(tag_key_check(&host->model, "rout", &host->error));
    assert_contains(host->error.message, "there are: thread, process, route, user");
    fixture_free(host);
}

TEST(tags_conditions_that_are_malformed_are_refused) {
    struct tag_filter filter = {0};
    struct error error;
    const char *const cases[][2] = {{"state", "give KEY=REGEX"},
                                    {"=x", "give KEY=REGEX"},
                                    {"state=", "give KEY=REGEX"},
                                    {"state=(", "not a regular expression"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(tag_filter_add(&filter, cases[i][0], &error));
        assert_contains(error.message, cases[i][1]);
    }
    while (tag_filter_add(&filter, "a=b=c", &error))
        assert_string_equal(filter.conditions[filter.count - 1].pattern.text, "b=c");
    assert_int_equal(filter.count, TAG_FILTER_MAX_CONDITIONS);
    tag_filter_clear(&filter);
}

TEST(tags_survive_pprof_recordings_and_merging) {
    struct fixture *host = shop(), *sum = fixture_empty();
    struct fixture *copies[] = {fixture_reload(host, &format_pprof),
                                fixture_reload(host, &format_recording)};
    const struct dataset both[] = {copies[0]->query.dataset, copies[1]->query.dataset};
    assert_true(merge_models(&sum->model, both, COUNT_OF(both), &sum->error));
    fixture_select(sum, NULL, NULL);
    assert_int_equal(total_with(sum, "route=pay", "user=ann"), 2 * 4);
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        assert_int_equal(total_with(copies[i], "route=pay", "user=ann"), 4);
        assert_int_equal(total_with(copies[i], "route=^$", NULL), 16);
        fixture_free(copies[i]);
    }
    fixture_free(sum);
    fixture_free(host);
}

TEST(tags_keep_their_sums_as_history_is_merged_and_a_tally_is_reused) {
    struct fixture *host = fixture_host();
    uint64_t seed = 11;
    int64_t expected = 0;
    tags_id paying = model_tag(&host->model, "route", "/pay");
    host->model.history.budget = 20000;
    for (size_t tick = 0; tick < 600; tick++) {
        fixture_invent(host, &seed);
        array_each (sample, &host->batch.samples)
            expected += sample->track == TRACK_CPU && sample->tags == paying ? sample->value : 0;
        fixture_tick(host, 250);
        history_coarsen(&host->model.history, &host->model.catalog);
        if (tick == 0)
            fixture_select(host, "cpu", NULL);
        assert_int_equal(total_with(host, "route=pay", NULL), expected / 1000);
    }
    assert_true(expected > 0 && host->model.history.slices.count < 300);
    fixture_free(host);
}

TEST(tags_take_no_room_in_a_slice_that_has_none) {
    struct fixture *host = fixture_host();
    fixture_count(host, TRACK_CPU, 100, "main", 1);
    fixture_count(host, TRACK_CPU, 101, "main;work", 1);
    /* Version 1: a section's header, and for each sample its task and three numbers. */
    size_t untagged = fixture_tick(host, 250)->size;
    assert_int_equal(untagged, 2 + (7 + 3) + (5 + 3));
    host->tags = model_tag(&host->model, TAG_STATE, "running");
    fixture_count(host, TRACK_CPU, 100, "main", 1);
    fixture_count(host, TRACK_CPU, 101, "main;work", 1);
    assert_int_equal(fixture_tick(host, 250)->size, untagged + 3 + 2);
    fixture_free(host);
}

TEST(tags_without_their_definitions_are_ignored_as_an_old_viewer_saves_them) {
    struct fixture *host = shop();
    struct buffer line = {0}, kept = {0};
    struct feed feed;
    feed_open(&feed, &host->model, RANGE_ALL);
    feed.is_closing = true;
    for (; feed_next(&feed, &line); line.count = 0)
        if (!strstr(line.items, "\"type\":\"tags\""))
            buffer_add(&kept, line.items, line.count);
    struct fixture *copy = fixture_load(kept.items, kept.count);
    assert_int_equal(copy->model.notices.count, 0);
    assert_int_equal(total_with(copy, "route=^$", NULL), 31);
    feed_close(&feed);
    array_free(&line);
    array_free(&kept);
    fixture_free(copy);
    fixture_free(host);
}

TEST(tags_filter_threads_and_a_state_needs_no_tag) {
    struct fixture *host = fixture_host();
    for (int32_t tid = 100; tid < 104; tid++)
        array_push(&host->batch.threads,
                   (struct thread_row){.task = fixture_task(host, tid),
                                       .state = tid % 2 ? STATE_POLL : STATE_SLEEP,
                                       .tags = pair(&host->model, tid < 102 ? "/pay" : "", "")});
    fixture_tick(host, 250);
    struct tag_filter tags = {0};
    thread_rows rows = {0};
    assert_true(tag_filter_add(&tags, "state=poll", &host->error));
    assert_true(tag_filter_add(&tags, "route=pay", &host->error));
    threads_in_range(&host->model, RANGE_ALL, &(struct sample_filter){.tags = &tags}, &rows);
    assert_int_equal(rows.count, 1);
    assert_int_equal(rows.items->task.tid, 101);
    array_free(&rows);
    tag_filter_clear(&tags);
    fixture_free(host);
}
