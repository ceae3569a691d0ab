#include "tui/screen/views/view.h"

const struct view *const views[VIEW_COUNT] = {
    [VIEW_OVERVIEW] = &overview_view,   [VIEW_THREADS] = &threads_view,
    [VIEW_FUNCTIONS] = &functions_view, [VIEW_FLAME] = &flame_view,
    [VIEW_MEMORY] = &memory_view,       [VIEW_LOCKS] = &locks_view,
    [VIEW_OUTPUT] = &output_view,       [VIEW_PROCESSES] = &processes_view,
    [VIEW_CHARTS] = &charts_view,       [VIEW_CALLS] = &calls_view,
    [VIEW_STATUS] = &status_view,       [VIEW_HELP] = &help_view,
};

void *view_open(const struct view *view) {
    void *state = memory_zeroed(1, MAX(view->state_size, 1));
    if (view->table)
        grid_init(state, view->table);
    if (view->open)
        view->open(state);
    return state;
}

void view_close(const struct view *view, void *state) {
    if (view->close)
        view->close(state);
    if (view->table)
        grid_free(state);
    free(state);
}

bool view_point(const struct view *view, struct viewer *viewer, void *state,
                const struct mouse *mouse) {
    return view->point ? view->point(viewer, state, mouse)
                       : view->table && grid_point(state, mouse);
}

function_id view_table_function(const struct viewer *viewer, const void *state) {
    return (function_id)grid_selected_key(state);
}
