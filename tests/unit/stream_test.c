#include "tests/unit/fixture.h"

#include "core/analysis/readings.h"
#include "core/formats/recording.h"
#include "core/stream/reader.h"

#include <unistd.h>

struct viewer {
    struct fixture *copy;
    struct feed feed;
    struct stream_reader reader;
};

static void viewer_connect(struct viewer *viewer, const struct fixture *host) {
    viewer->copy = fixture_empty();
    stream_reader_init(&viewer->reader, &viewer->copy->model);
    feed_open(&viewer->feed, &host->model, RANGE_ALL);
}

/* Takes all that is waiting, split at random. */
static void viewer_read(struct viewer *viewer, uint64_t *seed) {
    struct buffer bytes = {0};
    while (feed_next(&viewer->feed, &bytes))
        continue;
    for (size_t at = 0, size; at < bytes.count; at += size) {
        size = 1 + random_below(seed, random_below(seed, 2) ? 4 : 900);
        size = MIN(size, bytes.count - at);
        assert_true(
            stream_reader_feed(&viewer->reader, bytes.items + at, size, &viewer->copy->error));
    }
    array_free(&bytes);
}

static void viewer_check_and_close(struct viewer *viewer, struct fixture *host, uint64_t *seed) {
    viewer->feed.is_closing = true;
    viewer_read(viewer, seed);
    assert_true(viewer->reader.is_complete);
    assert_same_profiles(host, viewer->copy);
    struct readings ours, theirs;
    readings_of_range(&host->model, RANGE_ALL, 0, &ours);
    readings_of_range(&viewer->copy->model, RANGE_ALL, 0, &theirs);
    assert_memory_equal(&ours, &theirs, sizeof ours);
    feed_close(&viewer->feed);
    stream_reader_free(&viewer->reader);
    fixture_free(viewer->copy);
}

TEST(stream_gives_prompt_late_stalled_and_abandoned_readers_the_same) {
    enum { PROMPT, STALLED, ABANDONED, LATE, VIEWERS };
    struct fixture *host = fixture_host();
    struct viewer viewers[VIEWERS];
    uint64_t seed = 10;
    size_t connected = 0;
    for (int tick = 0; tick < 400; tick++) {
        while (connected < (tick < 200 ? LATE : VIEWERS))
            viewer_connect(&viewers[connected++], host);
        fixture_invent(host, &seed);
        struct slice *slice = fixture_tick(host, 250);
        for (size_t i = 0; i < connected; i++) {
            feed_push(&viewers[i].feed, slice);
            if (i != STALLED || tick < 10)
                viewer_read(&viewers[i], &seed);
        }
        history_coarsen(&host->model.history, &host->model.catalog);
        if (tick == 100)
            feed_abandon(&viewers[ABANDONED].feed);
    }
    for (size_t i = 0; i < VIEWERS; i++) {
        viewer_check_and_close(&viewers[i], host, &seed);
        assert_int_equal(viewers[i].reader.restarts, i == STALLED || i == ABANDONED);
    }
    fixture_free(host);
}

TEST(stream_carries_debug_information_that_arrives_later) {
    struct fixture *host = fixture_host();
    struct viewer viewer;
    uint64_t seed = 11;
    fixture_count(host, TRACK_CPU, 100, "server.0x1234", 5000);
    fixture_tick(host, 250);
    viewer_connect(&viewer, host);
    viewer_read(&viewer, &seed);
    fixture_select(viewer.copy, "cpu", NULL);
    assert_folded(viewer.copy, "server.0x1234 5\n");
    frames_refine(&host->model.frames, (frame_id)host->model.frames.all.count - 1,
                  &(struct source_line){.function = names_intern(&host->model.names, "named")}, 1);
    viewer_read(&viewer, &seed);
    assert_folded(viewer.copy, "named 5\n");
    viewer_check_and_close(&viewer, host, &seed);
    fixture_free(host);
}

TEST(stream_keeps_the_name_of_a_series_as_text) {
    struct fixture *host = fixture_host();
    struct viewer viewer;
    uint64_t seed = 14;
    host->model.catalog.series[SERIES_RSS].name = names_intern(&host->model.names, "a\"b\\");
    viewer_connect(&viewer, host);
    fixture_invent(host, &seed);
    feed_push(&viewer.feed, fixture_tick(host, 250));
    viewer_check_and_close(&viewer, host, &seed);
    fixture_free(host);
}

TEST(recording_round_trips) {
    for (uint64_t round = 0; round < 5; round++) {
        struct fixture *host = fixture_host();
        fixture_run(host, &(uint64_t){round}, 1 + 50 * round, 250);
        model_notice(&host->model, "lost \"%d\" samples", 3);
        fixture_select(host, NULL, NULL);
        struct fixture *copy = fixture_reload(host, &format_recording);
        assert_same_profiles(host, copy);
        assert_true(model_has_timeline(&copy->model));
        assert_int_equal(copy->model.host.started, host->model.host.started);
        assert_int_equal(copy->model.notices.count, 1);
        assert_true(fixture_has_notice(copy, "lost \"3\" samples"));
        fixture_free(copy);
        fixture_free(host);
    }
}

TEST(recording_opens_up_to_where_it_was_cut) {
    struct fixture *host = fixture_host();
    char path[] = "/tmp/proftop-test-XXXXXX";
    close(mkstemp(path));
    struct recording recording;
    assert_true(recording_open(&recording, &host->model, RANGE_ALL, path, &host->error));
    uint64_t seed = 12;
    for (int tick = 0; tick < 80; tick++) {
        fixture_invent(host, &seed);
        recording_push(&recording, fixture_tick(host, 250));
        assert_true(recording_flush(&recording, &host->error));
    }
    struct buffer bytes = {0};
    assert_true(file_read_all(path, &bytes, SIZE_MAX));
    assert_true(recording_close(&recording, &host->error));
    unlink(path);
    for (size_t size = bytes.count; size > bytes.count / 2; size -= 401) {
        struct fixture *copy = fixture_load(bytes.items, size);
        int64_t end = history_end(&copy->model.history);
        assert_true(size == bytes.count ? end == 20000 : end > 0 && end < 20000);
        assert_int_equal(copy->model.history.slices.count, end / 250);
        assert_int_equal(fixture_total(copy, "wall", RANGE_ALL),
                         fixture_total(host, "wall", (struct range){0, end}));
        assert_true(fixture_has_notice(copy, "cut off"));
        fixture_free(copy);
    }
    array_free(&bytes);
    fixture_free(host);
}

TEST(recording_that_is_damaged_opens_and_a_newer_one_does_not) {
    struct fixture *file = fixture_load_text("{\"type\":\"hello\",\"version\":1}\n"
                                             "{\"type\":\"novelty\"}\n"
                                             "{\"type\":\"tick\",\"from\":0,\"to\":250}\n"
                                             "{\"type\":\"tick\",\"from\":0,\"to\":500}\n");
    assert_int_equal(history_end(&file->model.history), 250);
    assert_true(fixture_has_notice(file, "damaged"));
    fixture_free(file);
    assert_refused(BYTES("{\"type\":\"hello\",\"version\":99}\n"), "format version 99");
    assert_refused(BYTES("{\"type\":\"hello\",\"vers"), "cut off");
}

TEST(recording_says_when_another_is_joined_to_it) {
    struct fixture *a = fixture_load_text("a 1\n"), *b = fixture_load_text("b 2\n");
    fixture_write(a, &format_recording);
    fixture_write(b, &format_recording);
    buffer_add(&a->written, b->written.items, b->written.count);
    struct fixture *joined = fixture_load(a->written.items, a->written.count);
    assert_folded(joined, "a 1\n");
    assert_true(fixture_has_notice(joined, "proftop convert"));
    fixture_free(joined);
    fixture_free(a);
    fixture_free(b);
}
