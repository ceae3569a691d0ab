/* A binary's call frame information as libunwind wants it: records in .eh_frame's form, and a
 * sorted index of the FDEs, each of which describes one function. */
#pragma once

#include "core/elf/elf_file.h"

/* As in .eh_frame_hdr: both are offsets from the table's base. */
struct fde_entry {
    int32_t function, fde;
};

/* Above every address of a file. An index that we built appears there. */
#define FDE_OWN_INDEX (UINT64_C(1) << 46)

struct fde_table {
    const struct elf_file *file; /* NULL where the records are in `converted`, from address 0. */
    struct buffer converted;
    uint64_t base, index, count;
    ARRAY(struct fde_entry) own_index;
};

/* The file must outlast the table. */
void fde_table_from_eh_frame(struct fde_table *table, const struct elf_file *file);
/* Go, and code built without unwind tables, have only this. False if the file has none. */
bool fde_table_from_debug_frame(struct fde_table *table, int fd);
void fde_table_free(struct fde_table *table);
/* Finds, in the call frame instructions from `start` to `limit`, those that say that the return
 * address is now signed or no longer so. Returns how many addresses it wrote. */
size_t fde_table_find_signings(const struct fde_table *table, uint64_t start, uint64_t limit,
                               uint64_t *addresses, size_t room);
/* The aligned word at an address, with zeroes for what is not there. */
uint64_t fde_table_word(const struct fde_table *table, uint64_t address);
