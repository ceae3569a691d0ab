/* Rules from .debug_frame, which code built without unwind tables, and Go's, has instead. */
#pragma once

#include "core/cfi/rule.h"

#include <elfutils/libdw.h>

/* `table` may be NULL. */
bool debug_frame_find_rule(Dwarf_CFI *table, uint64_t address, struct rule *rule);
