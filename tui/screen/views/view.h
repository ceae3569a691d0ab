/* What a view is, and the registry of them. Each frame is made in three stages: `refresh` asks the
 * model, and only when something changed; `layout` fits the answer to the screen; `draw` only
 * draws. */
#pragma once

#include "core/analysis/selection.h"
#include "tui/screen/actions.h"
#include "tui/screen/input.h"
#include "tui/screen/widgets/grid.h"

struct viewer;

enum view_id {
    VIEW_OVERVIEW,
    VIEW_THREADS,
    VIEW_FUNCTIONS,
    VIEW_FLAME,
    VIEW_MEMORY,
    VIEW_LOCKS,
    VIEW_OUTPUT,
    VIEW_PROCESSES,
    VIEW_CHARTS,
    /* Those from here on have no number: they are jumped to. */
    VIEW_NUMBERED_COUNT,
    VIEW_CALLS = VIEW_NUMBERED_COUNT,
    VIEW_STATUS,
    VIEW_HELP,
    VIEW_COUNT,
};

enum pattern_id {
    PATTERN_FUNCTIONS,
    PATTERN_THREADS,
    PATTERN_LOCKS,
    PATTERN_PROCESSES,
    PATTERN_OUTPUT,
    PATTERN_THREAD_NAMES,
    PATTERN_FOCUS,
    PATTERN_HIDE,
    PATTERN_COUNT,
};

enum { VIEW_MAX_HINTS = 14 };

struct view {
    const char *title;
    const char *own_type; /* Set where the view ignores the chosen profile type. */
    const char *enter_hint;
    enum action hints[VIEW_MAX_HINTS]; /* For the footer, the most useful first. */
    const char *search_prompt;         /* NULL where there is no search. */
    enum pattern_id search;
    bool needs_timeline, has_icicle;
    bool has_ribbon; /* It has no charts of its own, so it gets one row of one. */
    size_t state_size;
    /* Where set, the state starts with a grid, which is set up and freed for the view, and gets the
     * mouse unless there is a `point`. */
    const struct grid_plan *table;

    /* All but `draw` are optional. The state starts zeroed. */
    void (*open)(void *state);
    void (*close)(void *state);
    /* Whether its tab is worth the room. */
    bool (*is_offered)(const struct viewer *viewer);
    void (*refresh)(struct viewer *viewer, void *state);
    void (*layout)(struct viewer *viewer, void *state, struct rect area);
    void (*draw)(const struct viewer *viewer, const void *state);
    /* Returns false to leave the action to the general handlers. */
    bool (*act)(struct viewer *viewer, void *state, enum action action);
    /* Returns true where the gesture stands for Enter. */
    bool (*point)(struct viewer *viewer, void *state, const struct mouse *mouse);
    /* The function under the cursor, or 0. */
    function_id (*function)(const struct viewer *viewer, const void *state);
    /* What a save holds, where that is not simply what is chosen. */
    struct query (*query)(const struct viewer *viewer, const void *state);
};

void *view_open(const struct view *view);
void view_close(const struct view *view, void *state);
bool view_point(const struct view *view, struct viewer *viewer, void *state,
                const struct mouse *mouse);
/* The `function` of a view whose table has a function in the low half of each key. */
function_id view_table_function(const struct viewer *viewer, const void *state);

extern const struct view *const views[VIEW_COUNT];

extern const struct view overview_view, threads_view, functions_view, flame_view, memory_view,
    locks_view, output_view, processes_view, charts_view, calls_view, status_view, help_view;
