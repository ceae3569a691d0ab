/* The table of threads, and the pane with one thread's stack, which several views share. */
#pragma once

#include "core/analysis/thread_groups.h"
#include "tui/screen/state/viewer.h"
#include "tui/screen/widgets/pager.h"

struct thread_table {
    struct grid grid;
    enum thread_grouping grouping;
    bool is_brief;                /* For the overview: fewer columns. */
    bool has_targets;             /* Some thread has had one, so the column for them is shown. */
    struct thread_groups threads; /* Its groups are in the order of the grid's `index`. */
    ARRAY(uint8_t) history;       /* From thread_history_read, for the visible rows. */
    struct pager stack;
};

/* The `initial_state`, `close` and `mouse` of a view whose state is a thread table. */
extern const struct thread_table thread_table_full, thread_table_brief;
void thread_table_close(void *state);
bool thread_table_mouse(struct viewer *viewer, void *state, const struct mouse *mouse);

void thread_table_refresh(struct thread_table *table, const struct viewer *viewer);
void thread_table_regroup(struct thread_table *table);
void thread_table_layout(struct thread_table *table, const struct viewer *viewer, struct rect area);
/* Puts the selected thread's stack in the area, which may be empty. */
void thread_table_layout_stack(struct thread_table *table, const struct viewer *viewer,
                               struct rect area);
void thread_table_draw(const struct thread_table *table, const struct viewer *viewer);
/* NULL in an empty table. */
const struct thread_group *thread_table_selected(const struct thread_table *table);
/* Enter shows the selected thread's stack, and narrows the other views to it. */
bool thread_table_act(struct thread_table *table, struct viewer *viewer, enum action action);

static inline bool thread_table_shows_stack(const struct viewer *viewer) {
    return viewer_has(viewer, CHOICE_THREAD) || viewer_has(viewer, CHOICE_STACK_PANE);
}
