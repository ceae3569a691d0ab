/* One thread's stack, as a pane of text. */
#pragma once

#include "core/analysis/thread_groups.h"
#include "tui/screen/state/viewer.h"
#include "tui/screen/widgets/pager.h"

/* Adds a stack's functions with their places, the innermost first. */
void stack_pane_add_stack(struct pager *pager, const struct viewer *viewer, stack_id stack);
/* Replaces the pane's text with a thread's state. `rows` is all threads; `row` may be NULL. */
void stack_pane_describe(struct pager *pager, const struct viewer *viewer, const thread_rows *rows,
                         const struct thread_row *row, int64_t count);
void stack_pane_add_creators(struct pager *pager, const struct viewer *viewer, const creators *all);
/* Handles J and K. */
bool stack_pane_act(struct pager *pager, enum action action);
