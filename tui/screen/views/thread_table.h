/* The table of threads, and the pane with one thread's stack, which several views share. */
#pragma once

#include "tui/screen/viewer.h"
#include "tui/screen/widgets/pager.h"

enum thread_grouping { THREADS_APART, THREADS_BY_STACK, THREADS_BY_CREATOR, THREADS_BY_NAME };

/* One row: a thread, or a group with its counters summed and its longest-stuck thread's state. */
struct thread_line {
    struct thread_row row;
    int64_t count;
    uint64_t key;
    bool has_mixed_names, has_mixed_creators; /* The latter goes by the function that is shown. */
};

struct thread_table {
    struct grid grid;
    enum thread_grouping grouping;
    bool is_brief; /* For the overview: fewer columns, and no filter of its own. */
    thread_rows rows;
    ARRAY(struct thread_line) lines; /* In the order of the grid's `index`. */
    ARRAY(size_t) line_of_row;       /* A position in `lines`, from 1; 0 for a row filtered out. */
    ARRAY(uint8_t) strips;           /* A state for each cell of the visible rows' strips. */
    struct pager stack;
};

/* The `table`, `close` and `point` of a view whose state starts with a thread table. */
extern const struct grid_plan thread_table_plan;
void thread_table_close(void *state);
bool thread_table_point(struct viewer *viewer, void *state, const struct mouse *mouse);

void thread_table_refresh(struct thread_table *table, const struct viewer *viewer);
void thread_table_regroup(struct thread_table *table);
void thread_table_layout(struct thread_table *table, const struct viewer *viewer, struct rect area);
/* Puts the selected thread's stack in the area, which may be empty. */
void thread_table_layout_stack(struct thread_table *table, const struct viewer *viewer,
                               struct rect area);
void thread_table_draw(const struct thread_table *table, const struct viewer *viewer);
/* NULL in an empty table. */
const struct thread_line *thread_table_selected(const struct thread_table *table);
/* Enter shows the selected thread's stack, and narrows the other views to it. */
bool thread_table_act(struct thread_table *table, struct viewer *viewer, enum action action);

static inline bool thread_table_shows_stack(const struct viewer *viewer) {
    return steps_has(viewer, STEP_THREAD) || steps_has(viewer, STEP_STACK_PANE);
}
