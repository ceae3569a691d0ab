#include "tests/unit/fixture.h"

#include "core/formats/input.h"
#include "core/formats/profile.pb-c.h"

#include <unistd.h>

/* Saves the selection, and decodes the file whole, as other tools do. */
static Pprof__Profile *save_and_decode(struct fixture *fixture) {
    char path[] = "/tmp/proftop-test-XXXXXX.pb.gz";
    close(mkstemps(path, strlen(".pb.gz")));
    selection_update(&fixture->selection, &fixture->query);
    assert_true(save_selection(&fixture->selection, path, &fixture->error));
    struct input input;
    assert_true(input_open(&input, path, &fixture->error) && input.is_gzip);
    unlink(path);
    Pprof__Profile *profile =
        pprof__profile__unpack(NULL, input.bytes.count, (const uint8_t *)input.bytes.items);
    input_close(&input);
    assert_non_null(profile);
    return profile;
}

static bool string_is(const Pprof__Profile *profile, int64_t index, const char *text) {
    ProtobufCBinaryData string = profile->string_table[index];
    return string.len == strlen(text) && (!*text || memcmp(string.data, text, string.len) == 0);
}

static Pprof__Label label_of(const Pprof__Profile *profile, size_t sample, const char *key) {
    for (size_t i = 0; i < profile->sample[sample]->n_label; i++)
        if (string_is(profile, profile->sample[sample]->label[i]->key, key))
            return *profile->sample[sample]->label[i];
    return (Pprof__Label){0};
}

TEST(pprof_has_go_types_mappings_lines_and_labels) {
    struct fixture *host = fixture_host();
    fixture_tick(host, 1000);
    fixture_count(host, TRACK_ALLOCS, 101, "main;load+grow", 64);
    fixture_count(host, TRACK_ALLOCS, 101, "main;load+grow", 64);
    fixture_count(host, TRACK_HEAP, 101, "main;load+grow", 64);
    fixture_tick(host, 2000);
    fixture_select(host, "allocs", NULL);
    host->query.dataset.range.from = 1000;
    Pprof__Profile *profile = save_and_decode(host);
    assert_int_equal(profile->n_sample_type, 4);
    assert_true(string_is(profile, profile->sample_type[3]->type, "inuse_space"));
    assert_true(string_is(profile, profile->default_sample_type, "alloc_space"));
    assert_true(string_is(profile, profile->period_type->type, "space"));
    assert_int_equal(profile->period, 524288);
    assert_int_equal(profile->time_nanos, 1700000001000000000);
    assert_int_equal(profile->duration_nanos, 2000000000);
    assert_true(profile->n_mapping == 1 && profile->mapping[0]->has_functions);
    assert_true(string_is(profile, profile->mapping[0]->build_id, "abc123"));
    assert_int_equal(profile->n_sample, 1);
    assert_memory_equal(profile->sample[0]->value, ((int64_t[]){2, 128, 1, 64}), 32);
    const Pprof__Location *leaf = profile->location[profile->sample[0]->location_id[0] - 1];
    assert_true(leaf->n_line == 2 && leaf->mapping_id == 1 && leaf->line[0]->line == 40);
    const Pprof__Function *function = profile->function[leaf->line[0]->function_id - 1];
    assert_true(string_is(profile, function->name, "grow"));
    assert_true(string_is(profile, function->filename, "server.c"));
    assert_true(string_is(profile, label_of(profile, 0, "thread").str, "worker"));
    assert_int_equal(label_of(profile, 0, "tid").num, 101);
    assert_int_equal(label_of(profile, 0, "pid").num, 100);
    assert_int_equal(label_of(profile, 0, "bytes").num, 64);
    pprof__profile__free_unpacked(profile, NULL);
    fixture_free(host);
}

TEST(pprof_base_is_negative_labelled_and_only_in_shared_measures) {
    struct fixture *host = fixture_host(), *base = fixture_load_text("main;old 5\n");
    fixture_count(host, TRACK_CPU, 100, "main;new", 9000);
    fixture_tick(host, 1000);
    fixture_select(host, "cpu", NULL);
    assert_true(dataset_match(&host->query.base, &base->model, &host->query.dataset, &host->error));
    Pprof__Profile *profile = save_and_decode(host);
    assert_true(profile->n_sample_type == 1 && profile->n_sample == 2);
    assert_true(profile->sample[0]->value[0] == 9000 && profile->sample[1]->value[0] == -9000);
    assert_true(string_is(profile, label_of(profile, 0, "pprof::base").str, ""));
    assert_true(string_is(profile, label_of(profile, 1, "pprof::base").str, "true"));
    pprof__profile__free_unpacked(profile, NULL);
    struct fixture *copy = fixture_reload(host, &format_pprof);
    assert_folded(copy, "main;new 0 9\nmain;old 9 0\n");
    assert_true(fixture_has_notice(copy, "comparison"));
    fixture_free(copy);
    fixture_free(host);
    fixture_free(base);
}

TEST(pprof_round_trips_every_profile_with_its_threads) {
    struct fixture *host = fixture_host();
    fixture_run(host, &(uint64_t){14}, 100, 250);
    host->query.filter.thread = names_find(&host->model.names, "worker");
    array_each (profile, &host->model.catalog.profiles) {
        const char *type = model_text(&host->model, profile->name);
        host->query.group_key = NULL;
        fixture_select(host, type, NULL);
        struct fixture *copy = fixture_reload(host, &format_pprof);
        assert_int_equal(copy->selection.total, host->selection.total);
        host->query.group_key = copy->query.group_key = "thread";
        for (size_t i = 0; i < profile->measure_count; i++) {
            const char *measure = model_text(&host->model, profile->measures[i].name);
            fixture_select(host, type, measure);
            fixture_select(copy, type, measure);
            assert_folded(copy, fixture_write(host, &format_folded));
        }
        fixture_free(copy);
    }
    fixture_free(host);
}

TEST(pprof_holds_exactly_what_is_selected) {
    struct fixture *host = fixture_host();
    uint64_t seed = 15;
    fixture_run(host, &seed, 60, 250);
    struct pattern hide = {0};
    assert_true(pattern_set(&hide, "reply", &host->error));
    size_t empty = 0;
    for (int round = 0; round < 60; round++) {
        struct query *query = &host->query;
        *query = (struct query){
            .group_key = (const char *[]){NULL, "thread", "process"}[random_below(&seed, 3)],
            .hides_inlined = random_below(&seed, 2),
            .hide = random_below(&seed, 2) ? &hide : NULL,
            .zoom = (const char *const[]){"main", "serve"}};
        query->zoom_depth = query->group_key ? 0 : random_below(&seed, 3);
        query->filter.tid = random_below(&seed, 2) ? 101 : 0;
        fixture_select(host, random_below(&seed, 2) ? "wall" : "heap", NULL);
        query->dataset.range = (struct range){(int64_t)random_below(&seed, 5000), 12000};
        struct fixture *copy = fixture_reload(host, &format_pprof);
        assert_folded(copy, fixture_write(host, &format_folded));
        empty += copy->selection.total == 0;
        fixture_free(copy);
    }
    assert_in_range(empty, 0, 5);
    pattern_clear(&hide);
    fixture_free(host);
}

TEST(pprof_of_a_custom_profile_is_still_a_state) {
    struct fixture *files[2];
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct fixture *host = fixture_host();
        track_id track = catalog_custom_track(&host->model.catalog, &host->model.names, "sockets");
        fixture_count(host, track, 100, "main", 1);
        fixture_tick(host, i ? 9000 : 1000);
        fixture_select(host, "sockets", NULL);
        files[i] = fixture_reload(host, &format_pprof);
        fixture_free(host);
    }
    files[1]->query.base = files[0]->query.dataset;
    assert_folded(files[1], "main 1 1\n");
    fixture_free(files[0]);
    fixture_free(files[1]);
}

static int64_t period_saved(struct fixture *fixture, const char *type) {
    fixture_select(fixture, type, NULL);
    Pprof__Profile *profile = save_and_decode(fixture);
    int64_t period = profile->period;
    pprof__profile__free_unpacked(profile, NULL);
    return period;
}

TEST(pprof_period_times_samples_is_the_time) {
    struct fixture *host = fixture_host();
    host->model.sampling.hz = 1000;
    fixture_count(host, TRACK_CPU, 100, "main", 3000000);
    fixture_count(host, TRACK_CPU, 101, "work", 5000000);
    fixture_count(host, TRACK_OFFCPU, 100, "wait", 40000000);
    fixture_tick(host, 1000);
    assert_int_equal(period_saved(host, "cpu"), 4000000);
    assert_int_equal(period_saved(host, "offcpu"), 40000000);
    assert_int_equal(period_saved(host, "wall"), 16000000);
    host->query.filter.tid = 101;
    assert_int_equal(period_saved(host, "cpu"), 5000000);
    /* With no sample, there is only the rate to go by. */
    assert_int_equal(period_saved(host, "offcpu"), 1000000);
    fixture_free(host);
}

TEST(pprof_period_of_the_heap_is_the_latest_rate) {
    struct fixture *host = fixture_host();
    host->model.sampling.heap_rate = 4096;
    fixture_count(host, TRACK_ALLOCS, 100, "main", 64);
    fixture_tick(host, 1000);
    assert_int_equal(period_saved(host, "heap"), 4096);
    assert_int_equal(period_saved(host, "allocs"), 4096);
    assert_int_equal(period_saved(host, "mmap"), 1);
    fixture_free(host);
}
