#include "tui/screen/views/view.h"

const struct view *const views[VIEW_COUNT] = {
    [VIEW_OVERVIEW] = &overview_view,   [VIEW_THREADS] = &threads_view,
    [VIEW_FUNCTIONS] = &functions_view, [VIEW_FLAME] = &flame_view,
    [VIEW_MEMORY] = &memory_view,       [VIEW_LOCKS] = &locks_view,
    [VIEW_OUTPUT] = &output_view,       [VIEW_PROCESSES] = &processes_view,
    [VIEW_CHARTS] = &charts_view,       [VIEW_CALLS] = &calls_view,
    [VIEW_STATUS] = &status_view,       [VIEW_HELP] = &help_view,
};
