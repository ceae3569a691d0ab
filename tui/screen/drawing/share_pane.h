/* The stacks behind a table's selected row, as a pane of text. */
#pragma once

#include "core/analysis/stack_shares.h"
#include "tui/screen/state/viewer.h"
#include "tui/screen/widgets/pager.h"

/* Adds the largest stacks, each under its share and threads, and cut so that several fit `rows`. */
void share_pane_add(struct pager *pager, const struct viewer *viewer, struct stack_share_list list,
                    int rows);
/* Adds one stack. Where it has more than `rows` functions, the runtime's go, then the outermost. */
void share_pane_add_stack(struct pager *pager, const struct viewer *viewer, stack_id stack,
                          int rows);
