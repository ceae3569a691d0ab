/* One thread's stack, as a pane of text. */
#pragma once

#include "core/analysis/thread_groups.h"
#include "tui/screen/state/viewer.h"
#include "tui/screen/widgets/pager.h"

/* Adds a stack's functions with their places, the innermost first. */
void stack_pane_add_stack(struct pager *pager, const struct viewer *viewer, stack_id stack);
/* Adds a thread's or group's state, its stack, and the stacks that created it. */
void stack_pane_add_group(struct pager *pager, const struct viewer *viewer,
                          const struct thread_groups *threads, const struct thread_group *group);
/* Handles J and K. */
bool stack_pane_act(struct pager *pager, enum action action);
