#include "core/elf/symbol_table.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/cpu/cpu.h"
#include "core/elf/demangle.h"

/* Of any table. A forged file can be terabytes of holes, so its size is no bound on a loop. */
enum { MAX_ENTRIES = 1 << 24 };

struct raw_table {
    const uint8_t *symbols;
    const char *names;
    size_t count, names_size;
};

static struct raw_table checked(struct raw_table table) {
    bool is_good = table.symbols && table.count <= MAX_ENTRIES && table.names && table.names_size &&
                   table.names[table.names_size - 1] == '\0';
    return is_good ? table : (struct raw_table){0};
}

static struct raw_table full_table(const struct elf_file *file) {
    struct elf_section symbols = elf_file_section(file, ".symtab"),
                       names = elf_file_section_at(file, symbols.header.sh_link);
    return checked((struct raw_table){symbols.bytes, (const char *)names.bytes,
                                      symbols.header.sh_size / sizeof(Elf64_Sym),
                                      names.header.sh_size});
}

static uint64_t dynamic_entry(const struct elf_file *file, int64_t tag) {
    const Elf64_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    Elf64_Dyn entry;
    for (uint64_t at = 0;
         segment && at < segment->p_filesz &&
         elf_file_read(file, segment->p_vaddr + at, &entry, sizeof entry) && entry.d_tag != DT_NULL;
         at += sizeof entry)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

/* DT_GNU_HASH. A bucket holds a symbol's index, and the chain word for the last one is odd. */
struct gnu_hash {
    uint32_t bucket_count, first_symbol;
    uint64_t buckets, chains;
};

static struct gnu_hash read_gnu_hash(const struct elf_file *file) {
    uint64_t table = dynamic_entry(file, DT_GNU_HASH);
    uint32_t header[4];
    if (!table || !elf_file_read(file, table, header, sizeof header) || header[0] > MAX_ENTRIES)
        return (struct gnu_hash){0};
    uint64_t buckets = table + sizeof header + 8 * (uint64_t)header[2];
    return (struct gnu_hash){header[0], header[1], buckets, buckets + 4 * (uint64_t)header[0]};
}

static size_t end_of_chain(const struct elf_file *file, const struct gnu_hash *hash, size_t index) {
    uint32_t word = 0;
    while (index && index >= hash->first_symbol && index < MAX_ENTRIES && !(word & 1) &&
           elf_file_read(file, hash->chains + 4 * (index - hash->first_symbol), &word, 4))
        index++;
    return index;
}

/* Only the hash tables tell how many dynamic symbols there are. */
static size_t count_dynamic_symbols(const struct elf_file *file) {
    struct gnu_hash hash = read_gnu_hash(file);
    uint64_t old_table = dynamic_entry(file, DT_HASH);
    uint32_t last = 0, word;
    if (!hash.buckets)
        return old_table && elf_file_read(file, old_table + 4, &word, sizeof word) ? word : 0;
    for (uint64_t at = hash.buckets;
         at < hash.chains && elf_file_read(file, at, &word, sizeof word); at += sizeof word)
        last = MAX(last, word);
    return MAX(hash.first_symbol, end_of_chain(file, &hash, last));
}

/* Found by segments, so that it works without sections too, as in a copy made from memory. */
static struct raw_table first_dynamic_symbols(const struct elf_file *file, size_t count) {
    size_t names_size = dynamic_entry(file, DT_STRSZ);
    return checked((struct raw_table){
        elf_file_at(file, dynamic_entry(file, DT_SYMTAB), count * sizeof(Elf64_Sym)),
        elf_file_at(file, dynamic_entry(file, DT_STRTAB), names_size), count, names_size});
}

static struct raw_table dynamic_table(const struct elf_file *file) {
    size_t hashed = count_dynamic_symbols(file),
           listed = elf_file_section(file, ".dynsym").header.sh_size / sizeof(Elf64_Sym);
    return first_dynamic_symbols(file, MAX(hashed, listed));
}

static Elf64_Sym raw_symbol(const struct raw_table *table, size_t index) {
    Elf64_Sym raw = {0};
    if (index < table->count)
        memcpy(&raw, table->symbols + index * sizeof raw, sizeof raw);
    if (raw.st_name >= table->names_size)
        raw.st_name = 0;
    return raw;
}

/* `read` is better than `__read`, and both than the local `__libc_read`. But the vDSO's plain names
 * would make libc's functions seem to call themselves. */
static struct symbol symbol_of(const struct raw_table *table, const Elf64_Sym *raw) {
    const char *name = table->names + raw->st_name;
    size_t underscores = text_starts_with(name, "__vdso_") ? 0 : MIN(strspn(name, "_") + 1, 7);
    return (struct symbol){
        .address = raw->st_value,
        .name = name,
        .size = (uint32_t)MIN(raw->st_size, UINT32_MAX),
        .rank = (uint8_t)((raw->st_size ? 0u : 16u) +
                          (ELF64_ST_BIND(raw->st_info) == STB_LOCAL ? 8u : 0u) + underscores),
    };
}

size_t symbol_table_count(const struct elf_file *file) {
    return full_table(file).count +
           elf_file_section(file, ".dynsym").header.sh_size / sizeof(Elf64_Sym);
}

static void add_functions(struct symbol_table *table, struct raw_table raw_table) {
    for (size_t i = 0; i < raw_table.count; i++) {
        Elf64_Sym raw = raw_symbol(&raw_table, i);
        int type = ELF64_ST_TYPE(raw.st_info);
        if (raw.st_name && raw.st_shndx != SHN_UNDEF &&
            (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && raw.st_size)))
            array_push(&table->functions, symbol_of(&raw_table, &raw));
    }
}

static void list_imports(const struct elf_file *file, const struct raw_table *symbols, int64_t tag,
                         int64_t size_tag, struct symbol_table *table) {
    uint64_t start = dynamic_entry(file, tag), size = dynamic_entry(file, size_tag);
    size = MIN(size, MAX_ENTRIES * sizeof(Elf64_Rela));
    const uint8_t *relocations = start ? elf_file_at(file, start, size) : NULL;
    for (uint64_t at = 0; relocations && at + sizeof(Elf64_Rela) <= size;
         at += sizeof(Elf64_Rela)) {
        Elf64_Rela relocation;
        memcpy(&relocation, relocations + at, sizeof relocation);
        uint32_t name = raw_symbol(symbols, ELF64_R_SYM(relocation.r_info)).st_name;
        if (name && cpu_is_import(ELF64_R_TYPE(relocation.r_info)))
            map_set(&table->imports, relocation.r_offset, (uintptr_t)(symbols->names + name));
        if (name && HAS_LINK_REGISTER && tag == DT_RELA)
            array_push(&table->pointed_to, symbols->names + name);
    }
}

static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

bool symbol_table_is_in_plt(const struct elf_file *file, uint64_t address) {
    for (size_t i = 0; i < COUNT_OF(stub_sections); i++) {
        GElf_Shdr header = elf_file_section(file, stub_sections[i]).header;
        if (address - header.sh_addr < header.sh_size)
            return true;
    }
    return false;
}

static void add_stubs(struct symbol_table *table, const struct elf_file *file,
                      const struct raw_table *symbols) {
    list_imports(file, symbols, DT_JMPREL, DT_PLTRELSZ, table);
    list_imports(file, symbols, DT_RELA, DT_RELASZ, table);
    for (size_t i = 0; i < COUNT_OF(stub_sections); i++) {
        struct elf_section section = elf_file_section(file, stub_sections[i]);
        uint64_t end = MIN(section.header.sh_size, MAX_ENTRIES);
        uint32_t size;
        for (uint64_t at = 0; at < end; at += size) {
            size = cpu_stub_bytes(section.bytes + at, end - at, section.header.sh_entsize);
            if (size > end - at)
                break;
            uint64_t address = section.header.sh_addr + at;
            const char *name =
                symbol_table_import(table, cpu_stub_slot(section.bytes + at, size, address));
            if (name)
                array_push(&table->functions,
                           (struct symbol){address, name, size, .is_stub = true});
        }
    }
}

void symbol_table_add(struct symbol_table *table, const struct elf_file *file) {
    struct raw_table dynamic = dynamic_table(file);
    add_functions(table, full_table(file));
    add_functions(table, dynamic);
    add_stubs(table, file, &dynamic);
    table->is_sorted = false;
}

void symbol_table_free(struct symbol_table *table) {
    array_free(&table->functions);
    map_free(&table->imports);
    array_free(&table->pointed_to);
}

static int compare_symbols(const void *left, const void *right) {
    const struct symbol *a = left, *b = right;
    return ORDER(a->address, b->address) ?: ORDER(a->rank, b->rank) ?: ORDER(strcspn(a->name, "@"), strcspn(b->name, "@")) ?: strcmp(a->name, b->name);
}

static void sort_and_choose(struct symbol_table *table) {
    size_t kept = 0;
    array_sort(&table->functions, compare_symbols);
    array_each (symbol, &table->functions)
        if (!kept || table->functions.items[kept - 1].address != symbol->address)
            table->functions.items[kept++] = *symbol;
    table->functions.count = kept;
    table->is_sorted = true;
}

const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address,
                                       uint64_t start) {
    enum { NESTED_SYMBOLS = 8 };
    if (!table->is_sorted)
        sort_and_choose(table);
    size_t low = array_count_leading(symbol, &table->functions, symbol->address <= address);
    for (size_t back = 1; back <= MIN(low, NESTED_SYMBOLS); back++) {
        const struct symbol *symbol = &table->functions.items[low - back];
        /* A signal trampoline's unwind data starts one byte early. */
        if (symbol->size ? address - symbol->address < symbol->size
                         : start && symbol->address - start <= 1)
            return symbol;
    }
    return NULL;
}

/* The dynamic symbols from `first` on that may have the name: its hash chain, if there is one. */
static struct raw_table export_candidates(const struct elf_file *file, const char *name,
                                          uint32_t *first) {
    struct gnu_hash hash = read_gnu_hash(file);
    uint32_t code = 5381;
    *first = 0;
    for (const char *at = name; *at; at++)
        code = code * 33 + (uint8_t)*at;
    if (hash.bucket_count)
        elf_file_read(file, hash.buckets + 4 * (uint64_t)(code % hash.bucket_count), first, 4);
    return first_dynamic_symbols(file, hash.bucket_count ? end_of_chain(file, &hash, *first)
                                                         : count_dynamic_symbols(file));
}

bool symbol_table_find_export(const struct elf_file *file, const char *name, struct symbol *found) {
    uint32_t first;
    struct raw_table table = export_candidates(file, name, &first);
    for (size_t i = first; i < table.count; i++) {
        Elf64_Sym raw = raw_symbol(&table, i);
        if (raw.st_shndx != SHN_UNDEF && strcmp(table.names + raw.st_name, name) == 0) {
            *found = symbol_of(&table, &raw);
            return true;
        }
    }
    return false;
}

bool symbol_table_exports(const struct elf_file *file, const char *name, uint64_t *address) {
    uint32_t first;
    struct raw_table table = export_candidates(file, name, &first);
    bool is_found = false;
    for (size_t i = first; i < table.count; i++) {
        Elf64_Sym raw = raw_symbol(&table, i);
        if (raw.st_shndx == SHN_UNDEF || strcmp(table.names + raw.st_name, name) != 0)
            continue;
        bool is_plain =
            ELF64_ST_TYPE(raw.st_info) == STT_FUNC && (!is_found || *address == raw.st_value);
        *address = is_plain ? raw.st_value : 0;
        is_found = true;
    }
    return is_found;
}

void symbol_format(const struct symbol *symbol, struct buffer *name) {
    demangle(symbol->name, name);
    if (symbol->is_stub)
        buffer_add_text(name, "@plt");
}

bool symbol_table_find_variable(const struct elf_file *file, uint64_t address,
                                struct symbol *found) {
    struct raw_table table = full_table(file);
    if (!table.count)
        table = dynamic_table(file);
    for (size_t i = 0; i < table.count; i++) {
        Elf64_Sym raw = raw_symbol(&table, i);
        if (ELF64_ST_TYPE(raw.st_info) == STT_OBJECT && raw.st_name && raw.st_shndx != SHN_UNDEF &&
            address - raw.st_value < raw.st_size) {
            *found = symbol_of(&table, &raw);
            return true;
        }
    }
    return false;
}
