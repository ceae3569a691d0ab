/* One thread's stack, as a pane of text or as the one function that says most. */
#pragma once

#include "tui/screen/viewer.h"
#include "tui/screen/widgets/pager.h"

struct creator {
    stack_id stack;
    int64_t count; /* Of the threads that it made. */
};

typedef ARRAY(struct creator) creators;

/* Adds a stack's functions with their places, the innermost first. */
void stack_pane_add_stack(struct pager *pager, const struct viewer *viewer, stack_id stack);
/* Replaces the pane's text with a thread's state. `rows` has its fellows; `row` may be NULL. */
void stack_pane_describe(struct pager *pager, const struct viewer *viewer, const thread_rows *rows,
                         const struct thread_row *row, int64_t count);
void stack_pane_add_creators(struct pager *pager, const struct viewer *viewer, const creators *all);
/* Handles J and K. */
bool stack_pane_act(struct pager *pager, enum action action);

/* The innermost function; or the innermost outside the C library, which says why a thread waits. */
const char *stack_pane_place(const struct model *model, stack_id stack, bool skips_system);
bool stack_pane_matches(const struct model *model, stack_id stack, const struct pattern *pattern);
