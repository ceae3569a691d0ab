/* What a view is, and the list of them. A frame is made in three stages: `refresh` calls the
 * analysis, when something changed; `layout` fits the result to the screen; `draw` only draws. */
#pragma once

#include "core/analysis/selection.h"
#include "tui/screen/terminal/actions.h"
#include "tui/screen/terminal/input.h"
#include "tui/screen/widgets/grid.h"

struct viewer;

/* One row for each view, in the order of the tabs. Only screen.c uses the second column. */
#define EACH_VIEW(ROW)                      \
    ROW(VIEW_OVERVIEW, overview_view)       \
    ROW(VIEW_THREADS, threads_view)         \
    ROW(VIEW_FUNCTIONS, functions_view)     \
    ROW(VIEW_FLAME, flame_view)             \
    ROW(VIEW_MEMORY, memory_view)           \
    ROW(VIEW_LOCKS, locks_view)             \
    ROW(VIEW_OUTPUT, output_view)           \
    ROW(VIEW_PROCESSES, processes_view)     \
    ROW(VIEW_CHARTS, charts_view)           \
    ROW(VIEW_WAITS, waits_view)             \
    ROW(VIEW_DESCRIPTORS, descriptors_view) \
    ROW(VIEW_SLOW, slow_view)               \
    ROW(VIEW_FINDINGS, findings_view)       \
    ROW(VIEW_CALLS, calls_view)             \
    ROW(VIEW_TURN, turn_view)               \
    ROW(VIEW_TYPES, types_view)             \
    ROW(VIEW_STATUS, status_view)           \
    ROW(VIEW_HELP, help_view)

#define VIEW_ID(id, view) id,
enum view_id { EACH_VIEW(VIEW_ID) VIEW_COUNT };

enum { VIEW_MAX_HINTS = 16 };

struct view {
    const char *title;
    int key;                /* Opens it, and heads its tab. 0 for a view that is only jumped to. */
    const char *fixed_type; /* Set where the view ignores the chosen profile type. */
    const char *enter_hint;
    enum action hints[VIEW_MAX_HINTS]; /* For the footer, the most useful first. */
    bool searches_functions;           /* `/` searches the profile's functions. */
    const char *filter_prompt;         /* Or it asks, in these words, for viewer_row_filter. */
    bool needs_timeline, needs_host, has_icicle;
    bool has_sparkline;        /* A CPU chart of one row, for a view without charts. */
    int status_rows;           /* Set aside at the bottom, as the viewer's `status`. */
    const void *initial_state; /* Copied; NULL for zeros. See VIEW_STATE. */
    size_t state_size;
    /* The state starts with a grid. It is cleared before `refresh`, sorted after it, and
     * drawn before `draw`; it takes the place of a missing `layout`, `act` or `mouse`. */
    bool has_table;

    /* All are optional. */
    void (*close)(void *state);
    bool (*has_tab)(const struct viewer *viewer); /* Its key works either way. */
    void (*refresh)(struct viewer *viewer, void *state);
    void (*layout)(struct viewer *viewer, void *state, struct rect area);
    void (*draw)(const struct viewer *viewer, const void *state);
    void (*enter)(struct viewer *viewer, void *state);
    /* Returns false to leave the action to the general handlers. */
    bool (*act)(struct viewer *viewer, void *state, enum action action);
    /* Returns true where the gesture stands for Enter. */
    bool (*mouse)(struct viewer *viewer, void *state, const struct mouse *mouse);
    /* The function under the cursor, or 0. */
    function_id (*function)(const struct viewer *viewer, const void *state);
    /* What a save holds, where that is not simply what is chosen. */
    struct query (*query)(const struct viewer *viewer, const void *state);
};

/* Gives a view its state: the type, and its initializers. */
#define VIEW_STATE(type, ...) \
    .initial_state = &(const type){__VA_ARGS__}, .state_size = sizeof(type)

/* The `function` of a view whose table has a function in the low half of each key. */
static inline function_id view_table_function(const struct viewer *viewer, const void *state) {
    return (function_id)grid_selected_key(state);
}
