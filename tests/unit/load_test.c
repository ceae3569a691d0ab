#include "tests/unit/fixture.h"

#include "core/base/file.h"
#include "core/formats/load.h"

#include <unistd.h>

TEST(load_says_what_a_file_is_instead) {
    assert_refused(BYTES(""), "empty");
    assert_refused(BYTES("PERFILE2h\0\0\0\0\0\0\0"), "perf.data");
    assert_refused(BYTES("\177ELF\2\1\1\0\0\0\0\0\0\0\0\0"), "ELF");
    assert_refused(BYTES("<?xml version=\"1.0\"?>\n<svg>\nx 1\n"), "SVG");
    assert_refused(BYTES("{\n \"name\": \"all\",\n \"value\": 1\n}\n"), "JSON");
    assert_refused(BYTES("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"), "legacy");
    assert_refused(BYTES("--- mutex:\ncycles/second=1\n"), "legacy");
    assert_refused(BYTES("goroutine profile: total 4\n4 @ 0x1\n"), "debug=1");
    assert_refused(BYTES("\x78\x9c\3\0\0\0\0\1"), "zlib");
    assert_refused(BYTES("\xff\xfe\0\0a\0\0\0"), "UTF-32");
    assert_refused(BYTES("\7\1\2\3\4\5\6"), "binary");
    assert_refused(BYTES("just some words\n\n"), "no line is a folded stack");
    assert_refused(BYTES("a 9000000000000000000\nb 9000000000000000000\n"), "add up");
}

TEST(load_names_the_path_that_it_cannot_read) {
    struct model model;
    struct error error;
    model_init(&model, MODEL_VIEWER_BUDGET);
    assert_false(load_file(&model, "/", &error));
    assert_string_equal(error.message, "cannot read /: it is a directory");
    assert_false(load_file(&model, "/dev/null/missing", &error));
    assert_contains(error.message, "cannot read /dev/null/missing: ");
    model_free(&model);
}

TEST(load_reads_a_pipe_on_standard_input) {
    int ends[2], saved = dup(STDIN_FILENO);
    assert_int_equal(pipe(ends), 0);
    assert_true(file_write_all(ends[1], BYTES("main;work 12\n")));
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    struct model model;
    model_init(&model, MODEL_VIEWER_BUDGET);
    bool is_loaded = load_file(&model, "-", &(struct error){0});
    dup2(saved, STDIN_FILENO);
    close(saved);
    close(ends[0]);
    assert_true(is_loaded && names_find(&model.names, "work"));
    model_free(&model);
}

TEST(load_joins_gzip_members_and_refuses_broken_ones) {
    struct buffer packed = {0};
    fixture_gzip(BYTES("a 1\nmain;wo"), &packed);
    fixture_gzip(BYTES(""), &packed);
    fixture_gzip(BYTES("rk 2\n"), &packed);
    struct fixture *file = fixture_load(packed.items, packed.count);
    assert_folded(file, "a 1\nmain;work 2\n");
    fixture_free(file);
    assert_refused(packed.items, packed.count - 9, "cut off");
    assert_refused(packed.items, 5, "cut off");
    packed.items[packed.count - 6] ^= 1;
    assert_refused(packed.items, packed.count, "damaged");
    array_free(&packed);
}

/* Gzip of a start, and then a line over and over for about so many MiB. */
static void pack_repeats(const char *start, const struct buffer *line, size_t mebibytes,
                         struct buffer *packed) {
    struct buffer text = {0}, member = {0};
    while (text.count < 1 << 20)
        buffer_add(&text, line->items, line->count);
    fixture_gzip(text.items, text.count, &member);
    packed->count = 0;
    fixture_gzip(start, strlen(start), packed);
    while (mebibytes--)
        buffer_add(packed, member.items, member.count);
    array_free(&text);
    array_free(&member);
}

TEST(load_refuses_a_gzip_bomb_but_not_text_that_packs_well) {
    struct buffer line = {0}, packed = {0};
    buffer_format(&line, "# %1000s", "");
    pack_repeats("a 1\n", &line, 4096, &packed);
    assert_refused(packed.items, packed.count, "longer than the limit");
    pack_repeats("{\"type\":\"hello\",\"version\":1}\n", &line, 4096, &packed);
    assert_refused(packed.items, packed.count, "gzip bomb");
    buffer_add_text(&line, "\n");
    pack_repeats("a 1\n", &line, 4096, &packed);
    assert_refused(packed.items, packed.count, "gzip bomb");

    line.count = 0;
    for (int i = 0; i < 200; i++)
        buffer_format(&line, "function_%d::", i);
    buffer_add_text(&line, "leaf 1\n");
    pack_repeats("", &line, 40, &packed);
    assert_true(packed.count < (40 << 20) / 50);
    struct fixture *file = fixture_load(packed.items, packed.count);
    assert_int_equal(file->selection.total, 40 * ((1 << 20) / line.count + 1));
    fixture_free(file);
    array_free(&line);
    array_free(&packed);
}

TEST(load_names_other_tools_text_and_how_to_convert_it) {
    static const char *const cases[][3] = {
        {"# callgrind format\nversion: 1\n", "callgrind", "speedscope"},
        {"version: 1\nevents: Ir\nfn=(1) main\n16 20\n", "callgrind", "speedscope"},
        {"heap_v2/524288\n  t*: 4: 512 [0: 0]\n", "jemalloc", "jeprof --collapsed"},
        {"@[\n    read+12\n    main+40\n]: 7\n", "bpftrace", "stackcollapse-bpftrace.pl"},
        {"Attaching 2 probes...\n\n@reads: 7\n", "bpftrace", "stackcollapse-bpftrace.pl"},
        {"\n      libc`read+0x7\n      a.out`main+0x1c\n        12\n", "dtrace",
         "stackcollapse.pl"},
        {"# Overhead  Command\n# ........  .......\n  99.00%  oven 2\n", "perf report",
         "perf script"},
        {"  99.00%  oven  bakery  [.] bake\n", "perf report", "perf script"},
        {"          bakery 31942 \n          oven 2 31942 \n", "perf script", "ip,sym"},
        {"          bakery 31942\r\n", "perf script", "ip,sym"},
        {"31942     250000 \n31942     250000 \n31947     250000 \n", "perf script", "ip,sym"},
        {"           401234\n           401238\n", "perf script", "ip,sym"},
        {"# HELP up Whether.\n# TYPE up gauge\nup 1\n", "Prometheus", "no stacks"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (size_t phrase = 1; phrase < 3; phrase++)
            assert_refused(cases[i][0], strlen(cases[i][0]), cases[i][phrase]);
}

TEST(load_refuses_text_whose_lines_only_happen_to_end_in_numbers) {
    static const char *const texts[] = {
        "Dear reader,\nplease see page 12\nof the manual.\n",
        "int i; /* counts */\n#define MAX 12\nint main(void);\n",
        "2026-12-25 19:13:19 GET /cart 200\n2026-12-25 19:13:20 GET /pay 500\n",
        "  PID COMMAND   RSS\n   12 bakery   4096\n   13 oven      512\n",
        "cpu0 12 0 7 993 4\ncpu1 11 0 9 990 2\n",
        "Cached:           123456 kB\nDirty:              4096 kB\n",
        "/dev/vda        41152736  123456 40000000 1% /\n",
        "   10\n   11\n   12\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_refused(texts[i], strlen(texts[i]), "not a profile");
}

TEST(load_still_reads_folded_stacks_among_other_text) {
    static const char *const texts[] = {
        "starting up\nlistening\nready\nbye\nmain;work 7\n",
        "# Overhead  Command\nmain;work 7\n",
        "@[handler];libc`read 7\n",
        "A title\nwork 3\nrest (a.py:12) 4\nThe end\n",
        "oven 12 1.5: cycles: a;b 7\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct fixture *file = fixture_load_text(texts[i]);
        assert_int_equal(file->selection.total, 7);
        fixture_free(file);
    }
}
