#include "tests/unit/fixture.h"

#include "core/base/file.h"
#include "core/elf/demangle.h"
#include "core/symbols/code_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

TEST(demangle_drops_only_the_suffixes_of_compilers) {
    static const char *const cases[][2] = {
        {"f.cold", "f"},
        {"f.constprop.0.isra.0.cold.1", "f"},
        {"f.part.0.1234@@V1", "f"},
        {"_ZL1fi.__uniq.123.llvm.456", "f"},
        {"_ZN2ns1fIiEEvT_.localalias", "ns::f<int>"},
        {"_RNvCs1234_4shop5weigh.llvm.7", "shop::weigh"},
        {"_ZN41_$LT$a..part..Part$u20$as$u20$b..Read$GT$4read17h0123456789abcdefE.llvm.9",
         "<a::part::Part as b::Read>::read"},
        {"main.cold_start", "main.cold_start"},
        {"main.cold.func1", "main.cold.func1"},
        {"main.part", "main.part"},
        {"main.init.0", "main.init.0"},
        {".cold", ".cold"},
        {"_Znot", "_Znot"},
    };
    struct buffer name = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        demangle(cases[i][0], &name);
        assert_string_equal(name.items, cases[i][1]);
    }
    array_free(&name);
}

TEST(demangle_reads_a_long_symbol) {
    struct buffer symbol = {0}, name = {0};
    buffer_add_text(&symbol, "_ZN");
    for (int i = 0; i < 200; i++)
        buffer_add_text(&symbol, "5inner");
    buffer_add_text(&symbol, "4leafEv");
    demangle(symbol.items, &name);
    assert_contains(name.items, "inner::inner::leaf");
    /* The deepest nesting that fits must not overflow the stack. */
    symbol.count = 0;
    buffer_add_text(&symbol, "_Z1fI");
    for (int i = 0; i < 20000; i++)
        buffer_add_text(&symbol, "P");
    demangle(symbol.items, &name);
    assert_contains(name.items, "_Z1fIPPP");
    array_free(&symbol);
    array_free(&name);
}

TEST(demangle_stops_where_a_name_would_be_cut) {
    struct buffer symbol = {0}, name = {0};
    /* Each argument is a pair of the one before it, so each doubles the length. */
    buffer_add_text(&symbol, "_Z1fI1PIiiE");
    for (const char *id = "123456789ABCDEFGHIJ"; *id; id++)
        buffer_format(&symbol, "S0_IS%c_S%c_E", *id, *id);
    buffer_add_text(&symbol, "Evv");
    demangle(symbol.items, &name);
    assert_contains(name.items, "f<P<int, int>, P<P<int, int>, P<int, int> >, ");
    assert_in_range(name.count, NAME_MAX_BYTES + 1, 2 * NAME_MAX_BYTES);
    array_free(&symbol);
    array_free(&name);
}

TEST(variable_is_looked_for_once_however_many_locks_it_holds) {
    static char stripes[4096];
    struct fixture *host = fixture_empty();
    struct binaries binaries;
    binaries_init(&binaries, &host->model);
    struct code_map code = {.binaries = &binaries};
    code_map_use_thread(&code, getpid(), getpid());
    assert_true(code_map_read(&code, 0, false));
    struct elf_file *file = &code_map_find(&code, (uintptr_t)fixture_empty, 0)->binary->file;
    assert_true(code_map_name_variable(&code, (uintptr_t)stripes, &host->written));
    assert_contains(host->written.items, "stripes");
    /* With its sections out of reach, only what was remembered can give the name. */
    elf_end(file->elf);
    file->elf = NULL;
    host->written.count = 0;
    assert_true(code_map_name_variable(&code, (uintptr_t)stripes + 0x40, &host->written));
    assert_contains(host->written.items, "stripes");
    assert_contains(host->written.items, "+0x40");
    code_map_clear(&code);
    binaries_free(&binaries);
    fixture_free(host);
}

TEST(jit_names_follow_a_map_that_grows_or_is_written_afresh) {
    static const struct {
        int flag;
        const char *text, *name;
    } steps[] = {
        {O_TRUNC, "1000 100 first\n1000 100 sec", "first"},
        {O_APPEND, "ond\n", "second"},
        {O_TRUNC, "1000 80 shorter\n", "shorter"},
        {O_TRUNC, "1000 80 longer than before\n2000 10 other\n", "longer than before"},
        {O_TRUNC, "", "[generated code]"},
    };
    struct fixture *host = fixture_empty();
    struct jit_names names = {0};
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | steps[i].flag, 0600);
        assert_true(file_write_all(fd, steps[i].text, strlen(steps[i].text)));
        close(fd);
        names.checked_at = 0;
        frame_id frame = jit_names_frame(&names, &host->model, "/proc/self/root", getpid(), 0x1010);
        name_id name = frames_lines(&host->model.frames, frame)->function;
        assert_string_equal(model_text(&host->model, name), steps[i].name);
    }
    unlink(path);
    jit_names_free(&names);
    fixture_free(host);
}

TEST(a_mapping_in_the_gap_of_a_file_leaves_its_code) {
    struct code_map map = {0};
    code_map_add(&map, &(struct mapping){.start = 0x10000, .limit = 0x60000, .inode = 1});
    code_map_add(&map, &(struct mapping){.start = 0x40000, .limit = 0x41000, .inode = 2});
    assert_int_equal(code_map_known(&map, 0x20000, 0)->inode, 1);
    assert_int_equal(code_map_known(&map, 0x40000, 0)->inode, 2);
    assert_null(code_map_known(&map, 0x50000, 0));
    code_map_clear(&map);
}
