/* Files, lines and inlined functions, from DWARF. A unit is indexed when first asked about. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/map.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

struct dwarf_range {
    uint64_t start, limit;
    Dwarf_Die die;
};

typedef ARRAY(struct dwarf_range) dwarf_range_list;

struct dwarf_lines {
    Dwarf *dwarf;
    dwarf_range_list units;
    struct map functions_of_units;
    struct map qualified_names; /* By the address of a declaration. */
};

/* One function at an address, and the place in it. The texts last as long as the DWARF. */
struct dwarf_location {
    const char *symbol, *folder, *file; /* Any may be NULL. `file` may be relative to `folder`. */
    uint32_t line;
};

/* Reads from the descriptor for as long as the process lives. */
bool dwarf_lines_open(struct dwarf_lines *lines, int fd);
/* Lists the function at an address and those inlined there, outermost first. */
size_t dwarf_lines_find(struct dwarf_lines *lines, uint64_t address,
                        struct dwarf_location *locations, size_t limit);
