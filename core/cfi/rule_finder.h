/* Finds the rule for an address: from .eh_frame through libunwind, else from .debug_frame through
 * libdw. Both are slow, so callers keep what they get. Addresses are the file's own. */
#pragma once

#include "core/cfi/rule.h"
#include "core/elf/elf_file.h"

#include <elfutils/libdw.h>

/* As in .eh_frame_hdr: where a function and its unwind data are, from the table's base. */
struct eh_entry {
    int32_t function, description;
};

struct rule_finder {
    const struct elf_file *file;
    uint64_t table_base, table, table_count;
    ARRAY(struct eh_entry) own_table; /* For a file without .eh_frame_hdr. */
    int fds[2];
    bool has_tried_debug_frame;
    Dwarf *dwarf;
};

/* The file and the descriptors, of it and of its debug file or -1, must outlast the finder. */
void rule_finder_open(struct rule_finder *finder, const struct elf_file *file, int fd,
                      int debug_fd);
void rule_finder_close(struct rule_finder *finder);
void rule_finder_find(struct rule_finder *finder, uint64_t address, struct rule *rule);
/* Where the .eh_frame range around an address starts; 0 for none. */
uint64_t rule_finder_function_start(const struct rule_finder *finder, uint64_t address);
