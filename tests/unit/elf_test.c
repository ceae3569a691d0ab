#include "tests/unit/unit.h"

#include "core/elf/symbol_table.h"
#include "tests/unit/made_up_elf.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>
#include <zlib.h>

static bool map_bytes(struct elf_file *file, const void *bytes, size_t size) {
    int fd = elf_file_open_copy(bytes, size);
    bool is_mapped = elf_file_map(file, fd);
    close(fd);
    return is_mapped;
}

static void map_sections(struct elf_file *file, const struct made_up_section *sections,
                         size_t count) {
    struct buffer image = made_up_elf(sections, count);
    assert_true(map_bytes(file, image.items, image.count));
    array_free(&image);
}

static const char symbol_names[] = "\0__read\0read\0__libc_read\0outer\0inner\0bare\0counter";

/* Its sections are .text, .symtab, .strtab, the note and the sections' names. */
static struct buffer small_library(void) {
    enum { GLOBAL = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), LOCAL = STT_FUNC };
    static const Elf64_Sym symbols[] = {
        {0},
        {1, GLOBAL, 0, 1, 0x1000, 0x10},
        {8, GLOBAL, 0, 1, 0x1000, 0x10},
        {13, LOCAL, 0, 1, 0x1000, 0x10},
        {25, GLOBAL, 0, 1, 0x2000, 0x100},
        {31, LOCAL, 0, 1, 0x2010, 0x10},
        {37, GLOBAL, 0, 1, 0x3000, 0},
        {42, STT_OBJECT, 0, 1, 0x4000, 8},
        {9999, GLOBAL, 0, 1, 0x5000, 8},
    };
    static const char note[] = "\4\0\0\0\4\0\0\0\3\0\0\0GNU\0\x01\xab\xcd\xef";
    return made_up_elf((struct made_up_section[]){{".text", "code", 4},
                                                  {".symtab", symbols, sizeof symbols, .link = 3},
                                                  {".strtab", symbol_names, sizeof symbol_names},
                                                  {".note.gnu.build-id", note, sizeof note - 1}},
                       4);
}

static Elf64_Shdr *section_header(struct buffer *image, size_t index) {
    return (Elf64_Shdr *)(image->items + ((Elf64_Ehdr *)image->items)->e_shoff) + index;
}

static const char *function_at(const struct elf_file *file, uint64_t address, uint64_t start) {
    struct symbol_table table = {0};
    symbol_table_add(&table, file);
    const struct symbol *symbol = symbol_table_find(&table, address, start);
    const char *name = symbol ? symbol->name : "";
    symbol_table_free(&table);
    return name;
}

TEST(elf_gives_sections_bytes_and_build_id) {
    struct buffer image = small_library();
    struct elf_file file;
    char bytes[4] = "xxx";
    assert_true(map_bytes(&file, image.items, image.count));
    assert_string_equal(file.build_id, "01abcdef");
    assert_memory_equal(elf_file_section(&file, ".text").bytes, "code", 4);
    assert_null(elf_file_section(&file, ".tex").bytes);
    assert_memory_equal(elf_file_at(&file, MADE_UP_START + 1, 3), "ode", 3);
    assert_non_null(elf_file_at(&file, image.count - 4, 4));
    assert_null(elf_file_at(&file, 8, UINT64_MAX));
    assert_false(elf_file_read(&file, image.count - 3, bytes, 4));
    assert_memory_equal(bytes, "\0\0\0", 4);
    elf_file_close(&file);
    array_free(&image);
}

TEST(elf_names_an_address_only_inside_a_symbol) {
    static const struct {
        uint64_t address, start;
        const char *name;
    } cases[] = {
        {0xfff, 0, ""},       {0x1000, 0, "read"},  {0x100f, 0, "read"}, {0x1010, 0, ""},
        {0x2018, 0, "inner"}, {0x2020, 0, "outer"}, {0x3004, 0, ""},     {0x3004, 0x3000, "bare"},
        {0x4000, 0, ""},      {0x5000, 0, ""},
    };
    struct buffer image = small_library();
    struct elf_file file;
    struct symbol variable;
    assert_true(map_bytes(&file, image.items, image.count));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(function_at(&file, cases[i].address, cases[i].start), cases[i].name);
    assert_true(symbol_table_find_variable(&file, 0x4007, &variable));
    assert_string_equal(variable.name, "counter");
    assert_false(symbol_table_find_variable(&file, 0x4008, &variable));
    elf_file_close(&file);
    array_free(&image);
}

TEST(elf_exports_of_libc_are_those_that_the_loader_finds) {
    static const char *const names[] = {"getpid", "getppid", "umask", "qsort", "setsid"};
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    struct link_map *loaded;
    struct elf_file file;
    uint64_t address;
    assert_int_equal(dlinfo(libc, RTLD_DI_LINKMAP, &loaded), 0);
    int fd = elf_file_open_path(loaded->l_name);
    assert_true(elf_file_map(&file, fd));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_true(symbol_table_exports(&file, names[i], &address));
        assert_int_equal(loaded->l_addr + address, (uintptr_t)dlsym(libc, names[i]));
        assert_string_equal(function_at(&file, address, 0), names[i]);
    }
    assert_true(symbol_table_exports(&file, "stdout", &address));
    assert_int_equal(address, 0);
    assert_false(symbol_table_exports(&file, "no_such_function", &address));
    elf_file_close(&file);
    close(fd);
    dlclose(libc);
}

TEST(elf_truncated_anywhere_gives_no_wrong_name) {
    struct buffer image = small_library();
    for (size_t size = 0; size < image.count; size++) {
        struct elf_file file;
        assert_int_equal(map_bytes(&file, image.items, size), size >= sizeof(Elf64_Ehdr));
        /* The section headers are at the end. */
        assert_string_equal(function_at(&file, 0x1000, 0), "");
        assert_int_equal(elf_file_at(&file, MADE_UP_START, 4) != NULL, size >= MADE_UP_START + 4);
        elf_file_close(&file);
    }
    array_free(&image);
}

TEST(elf_with_inconsistent_headers_gives_no_names) {
    for (int damage = 0; damage < 8; damage++) {
        struct buffer image = small_library();
        Elf64_Ehdr *header = (Elf64_Ehdr *)image.items;
        struct elf_file file;
        switch (damage) {
        case 0:
            section_header(&image, 2)->sh_size = UINT64_MAX;
            break;
        case 1:
            section_header(&image, 2)->sh_offset = UINT64_MAX - 8;
            break;
        case 2:
            section_header(&image, 2)->sh_link = 99;
            break;
        case 3:
            section_header(&image, 2)->sh_name = UINT32_MAX;
            break;
        case 4:
            section_header(&image, 3)->sh_size--;
            break; /* Its last name has no end. */
        case 5:
            header->e_shstrndx = 99;
            break;
        case 6:
            header->e_shoff = UINT64_MAX - 8;
            break;
        default: /* The count is in the first header, where it can be any size. */
            section_header(&image, 0)->sh_size = header->e_shnum;
            header->e_shnum = 0;
        }
        assert_true(map_bytes(&file, image.items, image.count));
        assert_string_equal(function_at(&file, 0x1000, 0), "");
        elf_file_close(&file);
        array_free(&image);
    }
}

TEST(elf_of_another_class_or_byte_order_is_refused) {
    static const size_t places[] = {EI_MAG1, EI_CLASS, EI_DATA};
    struct buffer image = small_library();
    struct elf_file file;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        image.items[places[i]] ^= 3;
        assert_false(map_bytes(&file, image.items, image.count));
        image.items[places[i]] ^= 3;
    }
    assert_int_equal(elf_file_open_path("/dev/null"), -1);
    array_free(&image);
}

TEST(elf_damaged_at_random_never_points_outside_the_file) {
    uint64_t seed = 1;
    size_t named = 0;
    for (int round = 0; round < 2000; round++) {
        struct buffer image = small_library();
        struct elf_file file;
        for (int i = 0; i < 6; i++)
            image.items[EI_NIDENT + random_below(&seed, image.count - EI_NIDENT)] =
                (char)random_below(&seed, 256);
        assert_true(map_bytes(&file, image.items, image.count));
        for (size_t i = 0; i < 8; i++) {
            struct elf_section section = elf_file_section_at(&file, i);
            assert_in_range(section.header.sh_size, 0,
                            section.bytes ? (size_t)(file.bytes + file.size - section.bytes) : 0);
        }
        const char *name = function_at(&file, 0x1000, 0);
        named += *name != '\0';
        if (*name)
            assert_in_range((const uint8_t *)name + strlen(name) - file.bytes, 0, file.size - 1);
        elf_file_close(&file);
        array_free(&image);
    }
    assert_in_range(named, 1000, 1999);
}

TEST(elf_of_holes_is_not_read_to_its_end) {
    struct buffer image = small_library();
    struct elf_file file;
    uint64_t size = UINT64_C(24) << 26;
    section_header(&image, 2)->sh_size = size;
    int fd = elf_file_open_copy(image.items, image.count);
    assert_int_equal(ftruncate(fd, (off_t)(size + image.count)), 0);
    assert_true(elf_file_map(&file, fd));
    assert_false(symbol_table_find_variable(&file, 0x4000, &(struct symbol){0}));
    elf_file_close(&file);
    close(fd);
    array_free(&image);
}

TEST(elf_section_is_unpacked_only_within_the_limit) {
    static const uint8_t plain[4096] = "plain";
    struct {
        Elf64_Chdr header;
        uint8_t bytes[128];
    } packed = {{ELFCOMPRESS_ZLIB, 0, sizeof plain, 1}};
    uint8_t gnu[128] = "ZLIB\0\0\0\0\0\0\x10\0";
    uLongf size = sizeof packed.bytes;
    assert_int_equal(compress(packed.bytes, &size, plain, sizeof plain), Z_OK);
    memcpy(gnu + 12, packed.bytes, size);
    const struct made_up_section sections[] = {
        {".debug_frame", plain, sizeof plain},
        {".debug_frame", &packed, sizeof packed.header + size, SHF_COMPRESSED},
        {".zdebug_frame", gnu, 12 + size},
    };
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        struct elf_file file;
        struct buffer contents = {0};
        map_sections(&file, &sections[i], 1);
        assert_false(elf_file_unpack_section(&file, sections[i].name, sizeof plain - 1, &contents));
        assert_true(elf_file_unpack_section(&file, sections[i].name, sizeof plain, &contents));
        assert_int_equal(contents.count, sizeof plain);
        assert_memory_equal(contents.items, plain, sizeof plain);
        array_free(&contents);
        elf_file_close(&file);
    }
}
