/* Learns rules from libunwind, by having it take one step over registers and memory whose values
 * are labels rather than numbers. What comes out tells where each value came from, so the step can
 * be repeated on real stacks some fifty times faster. */
#pragma once

#include "core/cfi/rule_finder.h"

/* Where a table that we built ourselves appears to libunwind. */
#define EH_OWN_TABLE (UINT64_C(1) << 46)

bool eh_frame_find_rule(const struct rule_finder *finder, uint64_t address, struct rule *rule);
uint64_t eh_frame_function_start(const struct rule_finder *finder, uint64_t address);
