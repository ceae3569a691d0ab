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
