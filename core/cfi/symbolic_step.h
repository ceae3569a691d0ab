/* Derives a rule by having libunwind take one step over symbolic values, which show where each of
 * the caller's registers came from. The rule repeats that step some fifty times faster. */
#pragma once

#include "core/cfi/fde_table.h"
#include "core/cpu/rule.h"

/* False where there is no FDE, or it says more than a rule can hold. */
bool symbolic_step_rule(const struct fde_table *table, uint64_t address, struct rule *rule);
/* Where the FDE around an address starts; 0 for none. */
uint64_t symbolic_step_function_start(const struct fde_table *table, uint64_t address);
