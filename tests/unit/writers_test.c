#include "tests/unit/fixture.h"

#include "core/formats/text.h"

#include <stdio.h>

TEST(save_knows_formats_by_extension) {
    struct error error;
    assert_ptr_equal(format_for_path("-", &error), &format_folded);
    assert_ptr_equal(format_for_path("a.svg/b.pb.gz", &error), &format_pprof);
    assert_ptr_equal(format_for_path("b.pprof", &error), &format_pprof);
    assert_ptr_equal(format_for_path("B.SVG", &error), &format_svg);
    assert_ptr_equal(format_for_path("b.proftop", &error), &format_recording);
    assert_null(format_for_path("b.png", &error));
    assert_contains(error.message, ".folded, .pb.gz, .svg, .json");
}

TEST(a_format_writes_the_same_after_whatever_the_buffer_holds) {
    const struct format *formats[] = {&format_folded, &format_pprof, &format_svg,
                                      &format_d3,     &format_text,  &format_recording};
    struct fixture *file = fixture_load_text("a;b 3\nc 1\n");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct buffer alone = {0}, appended = {0};
        buffer_add_text(&appended, "x");
        formats[i]->write(&file->selection, &alone);
        formats[i]->write(&file->selection, &appended);
        assert_int_equal(appended.count, alone.count + 1);
        assert_memory_equal(appended.items + 1, alone.items, alone.count);
        array_free(&alone);
        array_free(&appended);
    }
    fixture_free(file);
}

TEST(d3_values_include_children) {
    struct fixture *file = fixture_load_text("m;\"b\" 2\nm;a;x 1.5\nm 1\nz 4\n");
    assert_string_equal(fixture_write(file, &format_d3),
                        "{\"name\":\"all\",\"unit\":\"count\",\"value\":8.5,\"children\":["
                        "{\"name\":\"m\",\"value\":4.5,\"children\":["
                        "{\"name\":\"\\\"b\\\"\",\"value\":2,\"children\":[]},"
                        "{\"name\":\"a\",\"value\":1.5,\"children\":["
                        "{\"name\":\"x\",\"value\":1.5,\"children\":[]}]}]},"
                        "{\"name\":\"z\",\"value\":4,\"children\":[]}]}\n");
    fixture_free(file);
    file = fixture_load_text("a 0\n");
    assert_string_equal(fixture_write(file, &format_d3),
                        "{\"name\":\"all\",\"unit\":\"count\",\"value\":0,\"children\":[]}\n");
    fixture_free(file);
}

struct box {
    double x, y, width;
    long red, blue;
};

static const char *after(const char *text, const char *part) {
    assert_contains(text, part);
    const char *found = strstr(text, part);
    return found ? found + strlen(part) : "";
}

static struct box box_of(const char *svg, const char *name) {
    char title[64];
    snprintf(title, sizeof title, "<title>%s (", name);
    const char *at = after(svg, title);
    long colour = strtol(after(at, "fill=\"#"), NULL, 16);
    return (struct box){strtod(after(at, " x=\""), NULL), strtod(after(at, " y=\""), NULL),
                        strtod(after(at, " width=\""), NULL), colour >> 16, colour & 255};
}

TEST(svg_names_stay_text) {
    struct fixture *file = fixture_load_text("<script>alert(1)</script>;]]>&x 1\n");
    const char *svg = fixture_write(file, &format_svg);
    assert_contains(svg, "<title>&lt;script&gt;alert(1)&lt;/script&gt; (1, 100.00%)</title>");
    assert_contains(svg, ">]]&gt;&amp;x</text>");
    assert_null(strstr(after(svg, "<script"), "<script"));
    assert_string_equal(after(svg, "]]>"), "</script>\n</svg>\n");
    fixture_free(file);
}

TEST(svg_shows_shares_and_waiting_and_can_be_inverted) {
    struct fixture *host = fixture_host();
    fixture_count(host, TRACK_CPU, 100, "main;compute", 1000000);
    fixture_count(host, TRACK_OFFCPU, 100, "main;poll", 3000000);
    fixture_count(host, TRACK_CPU, 100, "main;speck", 1);
    fixture_tick(host, 1000);
    fixture_select(host, "wall", NULL);
    const char *svg = fixture_write(host, &format_svg);
    struct box compute = box_of(svg, "compute"), poll = box_of(svg, "poll");
    assert_true(compute.width == 295 && poll.width == 885 && poll.x == compute.x + compute.width);
    assert_true(compute.red > compute.blue && poll.blue > poll.red);
    assert_true(poll.y < box_of(svg, "main").y && poll.y < box_of(svg, "all").y);
    assert_null(strstr(svg, "speck"));
    assert_contains(svg, "left out");
    host->query.inverted = true;
    svg = fixture_write(host, &format_svg);
    assert_true(box_of(svg, "all").y < box_of(svg, "poll").y);
    assert_true(box_of(svg, "poll").y < box_of(svg, "main").y);
    assert_int_equal(box_of(svg, "compute").blue, compute.blue);
    fixture_free(host);
}

TEST(svg_and_d3_show_what_grew_and_what_shrank) {
    struct fixture *file = fixture_load_text("grew 9\nshrank 1\n");
    struct fixture *base = fixture_load_text("grew 4\nshrank 6\n");
    file->query.base = base->query.dataset;
    const char *svg = fixture_write(file, &format_svg);
    assert_true(box_of(svg, "grew").red > box_of(svg, "grew").blue);
    assert_true(box_of(svg, "shrank").red < box_of(svg, "shrank").blue);
    assert_contains(fixture_write(file, &format_d3), "\"shrank\",\"value\":1,\"delta\":-5");
    fixture_free(file);
    fixture_free(base);
}

TEST(text_follows_the_layouts_of_go) {
    struct fixture *host = fixture_host();
    fixture_count(host, TRACK_THREADCREATE, 100, "other", 0);
    fixture_count(host, TRACK_THREADCREATE, 100, "main;spawn+go", 0);
    fixture_count(host, TRACK_THREADCREATE, 101, "main;spawn+go", 0);
    fixture_count(host, TRACK_ALLOCS, 100, "main", 96);
    fixture_count(host, TRACK_HEAP, 100, "main", 32);
    fixture_count(host, TRACK_MUTEX, 100, "main", 700);
    fixture_tick(host, 250);
    fixture_select(host, "threadcreate", NULL);
    const char *text = fixture_write(host, &format_text);
    assert_contains(text, "threadcreate profile: total 3\n2 @ 0x");
    assert_contains(after(after(text, "\tgo\tserver.c:20\n"), "\tspawn\t"), "\tmain\t");
    fixture_select(host, "heap", NULL);
    assert_contains(fixture_write(host, &format_text),
                    "heap profile: 1: 32 [1: 96] @ heap/2\n1: 32 [1: 96] @ 0x");
    fixture_select(host, "mutex", NULL);
    assert_contains(fixture_write(host, &format_text),
                    "--- mutex:\ncycles/second=1000000000\nsampling period=1\n700 1 @ 0x");
    fixture_free(host);
}

TEST(text_gives_each_thread_in_full) {
    struct fixture *host = fixture_host();
    thread_rows *rows = &host->batch.threads;
    array_push(rows, (struct thread_row){fixture_task(host, 100), STATE_RUNNING, .since = 4750});
    array_push(rows, (struct thread_row){.task = fixture_task(host, 101),
                                         .state = STATE_LOCK,
                                         .since = 2000,
                                         .blocked_by = 100,
                                         .lock = names_intern(&host->model.names, "queue_lock"),
                                         .stack = fixture_stack(host, "work+pop;lock"),
                                         .created_by = fixture_stack(host, "main")});
    text_write_threads(&host->model, rows, 5000, false, &host->written);
    assert_string_equal(
        host->written.items,
        "thread 100 \"server\" [running, 250ms]:\n[no stack]\n\n"
        "thread 101 \"worker\" [lock, 3s, blocked by thread 100 \"server\" on queue_lock]:\n"
        "lock\n\tserver.c:40\npop\n\tserver.c:30\nwork\n\tserver.c:40\n"
        "created by main\n\tserver.c:40\n");
    fixture_free(host);
}
