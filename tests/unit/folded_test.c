#include "tests/unit/fixture.h"

#include <inttypes.h>

static void assert_reads_as(const char *bytes, size_t size, const char *expected) {
    struct fixture *file = fixture_load(bytes, size);
    assert_folded(file, expected);
    fixture_free(file);
}

TEST(folded_reads_what_other_tools_write) {
    static const char *const cases[][2] = {
        {"b 1\na;b 2\nb 3\n", "a;b 2\nb 4\n"},
        {"f(int, char) const;g (x.py:12) 7\n", "f(int, char) const;g (x.py:12) 7\n"},
        {"a;b 3 7\na;c 1 0\n 2 2\n", " 2\na;b 7\n"},
        {"worker 2 7\nmain 1\n", "main 1\nworker_2 7\n"},
        {"a;b 1\na;b_[k] 2\n", "a;b 1\na;b_[k] 2\n"},
        {"a 1\r\n\r\nb 2\r\n", "a 1\nb 2\n"},
        {"a 1\rb 2\r", "a 1\nb 2\n"},
        {"\357\273\277a 1\n\357\273\277a 2\n", "a 3\n"},
        {"# interval: 100\n#\na 1\n", "a 1\n"},
        {"\n\na\t1\n  a   2  \n", "a 3\n"},
        {" 1\na 2\n", " 1\na 2\n"},
        {"a;;b 1\na;b;  3\n;a;b 4\n", "a;b 8\n"},
        {"[T; _] 1\n", "[T; _] 1\n"},
        {"a 0\nb 1", "b 1\n"},
        {"a 0\n", ""},
        {"a\xff;\033[2J 1\n", "a\xef\xbf\xbd;\\x1b[2J 1\n"},
        {"{main};f 1\n", "{main};f 1\n"},
        {"[0x12];<svg> 1\n", "[0x12];<svg> 1\n"},
        {"\n[1234];main 1\n", "[1234];main 1\n"},
        {"\r\ngoroutine 7;main 1\r\n", "goroutine 7;main 1\n"},
        {"# heap profile: by hand\na 1\n", "a 1\n"},
        {"404 5\n", "404 5\n"},
        {"a 9007199254740993\n", "a 9007199254740993\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_reads_as(cases[i][0], strlen(cases[i][0]), cases[i][1]);
}

TEST(folded_reads_utf16) {
    assert_reads_as(BYTES("\xff\xfe\xe9\0;\0\x3d\xd8\x25\xdd \0007\0\r\0\n\0"), "é;🔥 7\n");
    assert_reads_as(BYTES("\xfe\xff\x4f\x60\xd8\x3d\0 \0007"), "你\xef\xbf\xbd 7\n");
    assert_reads_as(BYTES("a\0;\0b\0 \0007\0\n\0"), "a;b 7\n");
}

TEST(folded_reads_utf16_whose_pairs_straddle_the_reads) {
    /* A line is 10 bytes and a read 256 KiB, so the reads end at every place in a line. */
    struct buffer text = {0};
    buffer_add(&text, BYTES("\xff\xfe"));
    for (int i = 0; i < 150000; i++)
        buffer_add(&text, BYTES("\x3d\xd8\x25\xdd \0001\0\n\0"));
    assert_reads_as(text.items, text.count, "🔥 150000\n");
    array_free(&text);
}

TEST(folded_keeps_fractions_exactly_and_writes_them_rounded) {
    struct fixture *file = fixture_load_text("a 31.23\nb 1.\na 0.4\nc 0.30000000000000004\n");
    assert_int_equal(dataset_measure(&file->query.dataset)->scale, 100);
    assert_int_equal(file->selection.total, 3293);
    assert_folded(file, "a 32\nb 1\n");
    fixture_free(file);
    file = fixture_load_text("a 5000000000000000000\nb 0.75\n");
    assert_folded(file, "a 5000000000000000000\nb 1\n");
    fixture_free(file);
}

TEST(folded_counts_the_lines_it_skips) {
    struct fixture *file = fixture_load_text(
        "a 1\n\nno count\na -3\na 1e3\na .5\na 1,5\na 1.2.3\n7\na 99999999999999999999\n");
    assert_folded(file, "a 1\n");
    assert_true(fixture_has_notice(file, "skipped 8 lines"));
    assert_true(fixture_has_notice(file, "line 3"));
    assert_int_equal(file->query.dataset.profile->period_name, NAME_NONE);
    fixture_free(file);
}

TEST(folded_stack_that_is_too_deep_keeps_its_leaf) {
    struct buffer text = {0};
    for (int i = 0; i < 3 * STACK_MAX_DEPTH; i++)
        buffer_add_text(&text, "f;");
    buffer_add_text(&text, "leaf 3\n");
    struct fixture *file = fixture_load_text(text.items);
    assert_contains(fixture_write(file, &format_folded), FRAME_NAME_CUT ";f;");
    assert_contains(file->written.items, ";f;leaf 3\n");
    assert_true(fixture_has_notice(file, "16384 frames"));
    assert_contains(fixture_write(file, &format_d3), "\"leaf\"");
    fixture_free(file);
    array_free(&text);
}

TEST(folded_with_too_many_names_still_has_its_unit_and_a_warning) {
    struct fixture *file = fixture_empty();
    array_cover(&file->model.names.texts, NAMES_MAX - 1);
    assert_true(fixture_try_load(file, BYTES("last;one too many 3\n")));
    fixture_select(file, NULL, NULL);
    assert_folded(file, "last;[other] 3\n");
    assert_string_equal(selection_unit(&file->selection), "count");
    assert_true(fixture_has_notice(file, "past the limit"));
    fixture_free(file);
}

TEST(folded_writes_time_in_microseconds_and_rounds_after_merging) {
    struct fixture *host = fixture_host();
    fixture_count(host, TRACK_CPU, 100, "main+f", 400);
    fixture_count(host, TRACK_CPU, 100, "main;f", 400);
    fixture_count(host, TRACK_CPU, 100, "tiny", 400);
    fixture_count(host, TRACK_CPU, 100, "main", 1500000);
    fixture_tick(host, 250);
    fixture_select(host, "cpu", NULL);
    assert_folded(host, "main 1500\nmain;f 1\n");
    fixture_free(host);
}

TEST(folded_writes_no_name_that_reads_as_syntax) {
    struct fixture *host = fixture_host();
    const char *const names[] = {"[T; 4]", "[T: 4]", "# note", "job 2.5", "x 1y"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        array_push(&host->batch.samples,
                   (struct sample){.stack = model_named_stack(&host->model, names[i]),
                                   .track = TRACK_ALLOCS,
                                   .value = 1});
    fixture_tick(host, 250);
    fixture_select(host, "allocs", NULL);
    assert_folded(host, "[T: 4] 2\n_ note 1\njob_2.5 1\nx 1y 1\n");
    fixture_free(host);
}

TEST(folded_writes_a_change_with_losses_as_before_and_after) {
    struct fixture *host = fixture_host();
    fixture_count(host, TRACK_HEAP, 100, "old", 100);
    fixture_tick(host, 1000);
    fixture_count(host, TRACK_HEAP, 100, "old", -30);
    fixture_count(host, TRACK_HEAP, 100, "new", 5);
    fixture_tick(host, 1000);
    fixture_select(host, "heap", NULL);
    host->query.dataset.range.from = 1000;
    host->query.as_change = true;
    assert_folded(host, "new 0 5\nold 30 0\n");
    fixture_free(host);
}

TEST(folded_round_trips_through_each_format_that_is_read) {
    static const char *const names[] = {"main", "f(a, b)", "größe", "<T as U>::\"x\"", "7", "\\"};
    const struct format *const formats[] = {&format_folded, &format_pprof, &format_recording};
    uint64_t seed = 13;
    for (size_t round = 0; round < 12; round++) {
        struct buffer text = {0};
        int64_t total = 0;
        /* The last rounds are longer than the pieces that files are read in. */
        for (size_t line = 0; line < (round < 9 ? 50 : 4000); line++) {
            for (size_t depth = random_below(&seed, 20); depth--;)
                buffer_format(&text, "%s;", names[random_below(&seed, COUNT_OF(names))]);
            int64_t count = (int64_t)random_below(&seed, (size_t)1 << 40);
            buffer_format(&text, " %" PRId64 "\n", count);
            total += count;
        }
        struct fixture *file = fixture_load_text(text.items);
        struct fixture *copy = fixture_reload(file, formats[round % COUNT_OF(formats)]);
        assert_int_equal(copy->selection.total, total);
        assert_same_profiles(file, copy);
        fixture_free(file);
        fixture_free(copy);
        array_free(&text);
    }
}
