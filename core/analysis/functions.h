/* Totals for each function of a selection. A recursive function counts once in a stack. */
#pragma once

#include "core/analysis/selection.h"

struct function_total {
    function_id function;
    int64_t flat, cum, base_flat, base_cum;
};

typedef ARRAY(struct function_total) function_totals;

/* Lists the functions that occur, in no particular order. */
void functions_total(const struct selection *selection, function_totals *totals);

enum neighbours { CALLERS, CALLEES, NEIGHBOUR_KINDS };

/* Returns a function's total, and lists its direct callers and callees, whose `cum` is the value of
 * the stacks with that call. */
struct function_total functions_around(const struct selection *selection, function_id function,
                                       function_totals neighbours[NEIGHBOUR_KINDS]);

/* Like functions_total, but a stack's flat value goes to the caller behind wrappers like xmalloc.
 */
void functions_allocation_sites(struct selection *selection, function_totals *totals);

/* The value of the stacks that hold any of the marked functions. */
int64_t functions_matched_total(const struct selection *selection, const bool *is_marked);
