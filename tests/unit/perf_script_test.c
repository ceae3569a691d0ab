#include "tests/unit/fixture.h"

#include "core/base/clock.h"
#include "core/formats/sample_log.h"

#include <inttypes.h>

#define KNEAD "\t            118a knead+0x11 (/opt/bakery)\n"
#define MAIN "\t            1232 main+0x2b (/opt/bakery)\n"
#define HEADER "bakery 31942 15031.089948:   40000000 cpu-clock:ppp: \n"
#define SAMPLE HEADER KNEAD MAIN "\n"

static void assert_reads_as(const char *text, const char *group, const char *expected) {
    struct fixture *file = fixture_load_text(text);
    file->query.group_key = group;
    assert_folded(file, expected);
    assert_int_equal(file->model.notices.count, 0);
    fixture_free(file);
}

TEST(perf_script_reads_any_set_of_fields) {
    static const struct {
        const char *header, *thread;
        bool has_time;
    } cases[] = {
        {"oven 2 31947 15031.089948:   40000000 cpu-clock:ppp: ", "oven 2 31947", true},
        {"oven 2 31942/31947 [001] U     15031.089948123: cycles:u: ", "oven 2 31947", true},
        {"oven 7 [-01] 2026-12-25 19:13:19.089948 15031.089948: cycles: ", "oven 7", true},
        {"sshd: ann    77 15031.089948: ", "sshd: ann 77", true},
        {"sshd: ann    77 cpu-clock: ", "sshd: ann 77", false},
        {"oven 2 31947   40000000 cpu-clock: ", "oven 2 31947", false},
        {"oven 2 31947 cpu-clock: ", "oven 2 31947", false},
        {"oven 31947 ", "oven 31947", false},
        {"oven 15031.089948: ", "oven", true},
        {"31947 15031.089948: cycles: ", " 31947", true},
        {":-1    -1/-1    [000] 15031.089948: cycles: ", ":-1", true},
        {"oven 9 1.500000: page-faults:     7f0012345000", "oven 9", true},
        {"oven 9 [000] 1.500000: sched:sched_switch: prev_pid=9 ==> next_prio=120", "oven 9", true},
        {"", "unnamed", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0}, expected = {0};
        for (int copy = 0; copy < 2; copy++)
            buffer_format(&text, "%s\n" KNEAD MAIN "\n", cases[i].header);
        buffer_format(&expected, "[%s];main;knead 2\n", cases[i].thread);
        assert_reads_as(text.items, "thread", expected.items);
        struct fixture *file = fixture_load_text(text.items);
        assert_int_equal(model_has_timeline(&file->model), cases[i].has_time);
        assert_false(model_has_host(&file->model));
        fixture_free(file);
        array_free(&text);
        array_free(&expected);
    }
}

TEST(perf_script_keeps_a_number_in_a_command_where_there_are_no_ids) {
    assert_reads_as("oven 2 1.000000: \n" MAIN "\nbakery 1.100000: \n" MAIN, "thread",
                    "[bakery];main 1\n[oven 2];main 1\n");
}

TEST(perf_script_names_frames) {
    static const char *const cases[][2] = {
        {"f(int, char) const+0x1f (/a b/c.so)", "f(int, char) const"},
        {"Fn<int (int)>::operator()", "Fn<int (int)>::operator()"},
        {"operator+ (/lib/a.so (deleted))", "operator+"},
        {"JS:*run (native)+0x4 (/tmp/perf-7.map)", "JS:*run (native)"},
        {"[unknown] (/usr/lib/libz.so.1)", "[libz.so.1]"},
        {"[unknown] ([kernel.kallsyms])", "[kernel.kallsyms]"},
        {"[unknown] ([unknown])", "[unknown]"},
        {"\033[2J+0x1 (a)", "\\x1b[2J"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0}, expected = {0};
        buffer_format(&text, HEADER "\t            118a %s\n" MAIN, cases[i][0]);
        buffer_format(&expected, "main;%s 1\n", cases[i][1]);
        assert_reads_as(text.items, NULL, expected.items);
        array_free(&text);
        array_free(&expected);
    }
}

TEST(perf_script_reads_samples_without_a_call_graph) {
    assert_reads_as(
        "              dd    12     1.000000:    1000 cycles:  ffffffff8133f516 add+0xa6 ([k])\n"
        "  [kernel.kallsyms][ffffffff8133f516]\n"
        "  fourteen chars    13     1.100000:    1000 cycles:            401234 face+0x1 (/a)\n"
        "  a.c:12\n",
        "thread", "[dd 12];add 1\n[fourteen chars 13];face 1\n");
    assert_reads_as("           401234 knead\n ffffffff8133f516 fault\n", NULL,
                    "fault 1\nknead 1\n");
    struct fixture *file =
        fixture_load_text("  cat 9 [000] 1.000000: syscalls:sys_exit_read: 0x0\n");
    assert_folded(file, FRAME_NAME_NO_STACK " 1\n");
    assert_true(fixture_has_notice(file, "no stacks"));
    fixture_free(file);
}

TEST(perf_script_puts_inlined_functions_in_their_callers_frame) {
    static const char *const texts[] = {
        HEADER "\t            118a fold+0x11 (inlined)\n" KNEAD
               "\t           27304 start_impl+0x84 (inlined)\n",
        HEADER "\t            118a fold+0x11\n  bakery.c:6 (inlined)\n" KNEAD "  bakery.c:7\n"
               "\t           27304 start_impl+0x84\n  start.c:360 (inlined)\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct fixture *file = fixture_load_text(texts[i]);
        assert_folded(file, "start_impl;knead;fold 1\n");
        const struct frames *frames = &file->model.frames;
        assert_int_equal(frames_lines(frames, (frame_id)frames->all.count - 1)[1].line, i ? 6 : 0);
        file->query.hides_inlined = true;
        assert_folded(file, "start_impl;knead 1\n");
        fixture_free(file);
    }
}

TEST(perf_script_makes_a_profile_of_each_event) {
    struct fixture *file = fixture_load_text("a 1 1.000000:          3 page-faults:u: \n" MAIN
                                             "\n" SAMPLE SAMPLE "a 1 2.000000: 7 cycles: \n" MAIN);
    assert_folded(file, "main 1\n");
    assert_true(fixture_has_notice(file, "page-faults, cpu, cycles"));
    fixture_select(file, "page-faults", "page-faults");
    assert_int_equal(file->selection.total, 3);
    fixture_select(file, "cpu", NULL);
    assert_int_equal(file->selection.total, 2);
    fixture_select(file, "cpu", "cpu");
    assert_int_equal(file->selection.total, 80000000);
    fixture_free(file);

    struct buffer text = {0};
    for (int i = 0; i < 100; i++)
        buffer_format(&text, "a 1 1.000000: calls:enter_%d: \n" MAIN "\n", i);
    file = fixture_load_text(text.items);
    assert_true(fixture_has_notice(file, "limit of 96: 4"));
    fixture_free(file);
    array_free(&text);
}

TEST(perf_script_has_processes_and_cpus) {
    static const char text[] = "oven 5/6 [003] 1.000000: cycles: \n" MAIN "\n"
                               "bakery 5/5 [000] 1.100000: cycles: \n" MAIN;
    assert_reads_as(text, "process", "[bakery 5];main 2\n");
    assert_reads_as(text, "cpu", "[0];main 1\n[3];main 1\n");
}

TEST(perf_script_reads_the_text_however_it_was_saved) {
    static const char *const texts[] = {
        "# ========\n# captured on    : today\n# ========\n#\n" SAMPLE,
        "\357\273\277" SAMPLE,
        HEADER KNEAD "\t            1232 main+0x2b (/opt/bakery)",
        "bakery 1 1.000000: cycles:\r\n\t118a knead (a)\r\n\t1232 main (a)\r\n",
        "bakery 1 1.000000: cycles:\r\t118a knead (a)\r\t1232 main (a)\r",
        HEADER "                    118a knead+0x11 (a)\n                    1232 main+0x2b (a)\n",
        "bakery 1 0.000000: PERF_RECORD_COMM exec: bakery:1/1\n" SAMPLE,
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_reads_as(texts[i], NULL, "main;knead 1\n");
}

TEST(perf_script_says_what_it_leaves_out) {
    static const char *const cases[][2] = {
        {"Warning:\n" SAMPLE, "skipped 1 line that is no part of a sample (line 1)"},
        {SAMPLE "bak\n" MAIN, "skipped 2 lines"},
        {SAMPLE HEADER KNEAD "\t            1232 ma", "cut off"},
        {SAMPLE "bakery 1 15031.1: PERF_RECORD_LOST lost 12\n", "lost while it recorded: 12"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fixture *file = fixture_load_text(cases[i][0]);
        assert_folded(file, "main;knead 1\n");
        assert_true(fixture_has_notice(file, cases[i][1]));
        fixture_free(file);
    }
}

TEST(perf_script_refuses_what_has_no_profile_in_it) {
    assert_refused(BYTES(HEADER HEADER), "ip,sym");
    assert_refused(BYTES("\n\t            118a\n\t            1232\n"), "ip,sym");
    assert_refused(BYTES("# ========\n# captured on    : today\n"), "no samples");
    struct buffer text = {0};
    for (int i = 0; i < 10; i++)
        buffer_add_text(&text, "a 1 1.000000: 999999999999999999 cycles: \n" MAIN);
    assert_refused(text.items, text.count, "add up");
    for (int i = 0; i < 100; i++)
        buffer_add_text(&text, "some other text\n");
    assert_refused(text.items, text.count, "most others do not");
    array_free(&text);
}

/* Whatever the length and the order, a range holds the samples of its slices and no others. */
TEST(perf_script_timeline_has_each_sample_at_its_time) {
    uint64_t seed = 17;
    for (int64_t length = 3; length < INT64_C(1e11); length *= 7) {
        int64_t times[300], first = INT64_MAX;
        struct buffer text = {0};
        for (size_t i = 0; i < COUNT_OF(times); i++) {
            times[i] = 5000 + (int64_t)(random_fraction(&seed) * (double)length);
            first = MIN(first, times[i]);
            buffer_format(&text, "a 1 %" PRId64 ".%03" PRId64 "000: cycles: \n" MAIN "\n",
                          times[i] / 1000, times[i] % 1000);
        }
        struct fixture *file = fixture_load_text(text.items);
        const struct history *history = &file->model.history;
        assert_in_range(history->slices.count, MIN(length / 2, 10), 4001);
        assert_int_equal(fixture_total(file, "cpu", RANGE_ALL), COUNT_OF(times));
        for (size_t at = 1; at < history->slices.count; at += history->slices.count / 8 + 1) {
            int64_t edge = history->slices.items[at]->from, before = 0;
            assert_int_equal(history->slices.items[at - 1]->to, edge);
            for (size_t i = 0; i < COUNT_OF(times); i++)
                before += times[i] - first < edge;
            assert_int_equal(fixture_total(file, "cpu", (struct range){0, edge}), before);
        }
        fixture_free(file);
        array_free(&text);
    }
}

TEST(sample_log_trades_detail_for_room_and_keeps_the_total) {
    enum { THREADS = 600, TICKS = 3600 };
    struct fixture *file = fixture_empty();
    struct sample_log log = {.import.model = &file->model};
    name_id name = names_intern(&file->model.names, "cpu");
    array_push(&log.profiles, (struct logged_profile){{name}, name});
    sample_log_measure(&log, 0, "samples", "count", true);
    for (int64_t tick = 0; tick < TICKS; tick++)
        for (int32_t tid = 1; tid <= THREADS; tid++)
            sample_log_add(
                &log, tick * MILLISECOND,
                (struct sample){.task.tid = tid, .track = sample_log_track(0), .count = 1});
    assert_true(sample_log_finish(&log, &file->error));
    assert_int_equal(file->model.history.slices.count, TICKS / 5);
    assert_int_equal(fixture_total(file, "cpu", RANGE_ALL), THREADS * TICKS);
    assert_int_equal(fixture_total(file, "cpu", (struct range){1000, 2000}), THREADS * 1000);
    sample_log_free(&log);
    fixture_free(file);
}
