/* Names from ELF symbol tables. An address outside every symbol's size has no name: the nearest
 * symbol would often be the wrong one. Names point into the mapped files. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/map.h"
#include "core/elf/elf_file.h"

struct symbol {
    uint64_t address;
    const char *name;
    uint32_t size;
    uint8_t rank; /* Of several names for one address, the lowest wins. */
    bool is_stub;
};

struct symbol_table {
    ARRAY(struct symbol) functions;
    struct map imports;             /* From a GOT slot to the name of the symbol that goes there. */
    ARRAY(const char *) pointed_to; /* Symbols whose addresses it takes, besides calling them. */
    bool is_sorted;
};

/* How many symbols symbol_table_add would have to read. */
size_t symbol_table_count(const struct elf_file *file);
/* Adds the file's functions, and its PLT stubs. */
void symbol_table_add(struct symbol_table *table, const struct elf_file *file);
void symbol_table_free(struct symbol_table *table);

/* `start` is where the unwind data says that the function begins, or 0: a symbol without a size
 * counts only there. Returns NULL for none. */
const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address,
                                       uint64_t start);
static inline const char *symbol_table_import(const struct symbol_table *table, uint64_t slot) {
    return slot ? map_get_pointer(&table->imports, slot) : NULL;
}

/* Whether the file offers a symbol to others. `address` is 0 unless it is one plain function. */
bool symbol_table_exports(const struct elf_file *file, const char *name, uint64_t *address);
/* The function or variable that the file offers to others by that name. */
bool symbol_table_find_export(const struct elf_file *file, const char *name, struct symbol *found);
/* Whether an address is in a section of PLT stubs. */
bool symbol_table_is_in_plt(const struct elf_file *file, uint64_t address);

/* Sets `name` to the symbol's name as people write it. */
void symbol_format(const struct symbol *symbol, struct buffer *name);
/* Finds the variable that holds an address, by reading every symbol. */
bool symbol_table_find_variable(const struct elf_file *file, uint64_t address,
                                struct symbol *found);
