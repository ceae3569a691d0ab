/* The processes behind one socket. Enter narrows every other view to one. */
#include "core/analysis/memory_split.h"
#include "core/analysis/process_summary.h"
#include "core/base/clock.h"
#include "tui/screen/state/viewer.h"

#include <math.h>

enum { PID, NAME, TITLE, CPU, BAR, WAIT, THREADS, RSS, ADDS, HEAP, NOTE, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [PID] = {"PID", CELL_ID, 7},
    [NAME] = {"NAME", CELL_TEXT, 12, .most = 32},
    [TITLE] = {"NAME OR TITLE", CELL_TITLE, 24, .stretch = 12},
    [CPU] = {"CPU%", CELL_PERCENT, 6},
    [BAR] = {"", CELL_BAR, 12, .drop_rank = 2},
    [WAIT] = {"READY%", CELL_PERCENT, 6, .drop_rank = 1},
    [THREADS] = {"THREADS", CELL_COUNT, 8},
    [RSS] = {"RSS", CELL_AMOUNT, 8},
    [ADDS] = {"ADDS", CELL_AMOUNT, 8},
    [HEAP] = {"HEAP", CELL_AMOUNT, 8},
    [NOTE] = {"NOTE", CELL_TEXT, 11, .stretch = 1},
};

static bool has_tab(const struct viewer *viewer) {
    return viewer->has_several_processes;
}

static void add_row(const struct viewer *viewer, struct grid *grid,
                    const struct process_summary *process, struct range range) {
    int32_t pid = process->task.pid;
    double length = (double)MAX(range.to - range.from, 1) * MILLISECOND;
    bool is_narrowed_to = viewer_has(viewer, CHOICE_PROCESS) && viewer->process.pid == pid;
    union cell *cells = grid_add(grid, process->key,
                                 is_narrowed_to     ? STYLE_ACCENT
                                 : process->threads ? STYLE_PLAIN
                                                    : STYLE_FAINT);
    cells[PID].number = pid ? (double)pid : NAN;
    cells[NAME].text = model_text(viewer->model, process->task.process);
    cells[TITLE].text = model_text(viewer->model, process->title ?: process->task.process);
    cells[CPU].number = cells[BAR].number = 100 * process->cpu_ns / length;
    cells[WAIT].number = 100 * process->runnable_ns / length;
    cells[THREADS].number = process->threads;
    cells[RSS].number = process->rss;
    cells[ADDS].number = process->rss - process->duplicates;
    cells[HEAP].number = process->heap;
    cells[NOTE].text = !pid ? "short-lived" : process->threads ? "" : "ended";
}

static void refresh(struct viewer *viewer, void *state) {
    struct grid *grid = state;
    const struct model *model = viewer->model;
    struct range range = timeline_range(&viewer->timeline);
    process_summaries all = {0};
    process_summary_list(model, range, &all);
    grid->is_absent[ADDS] = !memory_split_is_known(model);
    grid->is_absent[HEAP] = !model->host.has_probes;
    array_each (process, &all) {
        grid->is_absent[NAME] |= process->title != NAME_NONE;
        if (viewer_shows_row(viewer, model_text(model, process->task.process)) ||
            (process->title && viewer_shows_row(viewer, model_text(model, process->title))))
            add_row(viewer, grid, process, history_snap(&model->history, range));
    }
    grid->is_absent[TITLE] = !grid->is_absent[NAME];
    array_free(&all);
}

static void enter(struct viewer *viewer, void *state) {
    const struct row *row = grid_selected(state);
    if (!row)
        return;
    const union cell *cells = grid_cells(state, row);
    if (isnan(cells[PID].number)) {
        viewer_say(viewer, STYLE_PLAIN, "These have no ids left. In Flame, o groups by process.");
        return;
    }
    viewer->process.pid = (int32_t)cells[PID].number;
    viewer->process.process = names_find(&viewer->model->names, cells[NAME].text);
    viewer_set(viewer, CHOICE_THREAD, false);
    viewer_jump(viewer, VIEW_OVERVIEW);
    viewer_set(viewer, CHOICE_PROCESS, true);
}

const struct view processes_view = {
    .title = "Processes",
    .key = '8',
    .enter_hint = "narrow",
    .hints = {ACTION_ENTER, ACTION_SORT_LEFT, ACTION_SEARCH, ACTION_ALL_TIME, ACTION_EARLIER},
    .filter_prompt = "Filter: ",
    .needs_host = true,
    .has_sparkline = true,
    VIEW_STATE(struct grid, columns, COLUMN_COUNT, CPU, "bytes"),
    .has_table = true,
    .has_tab = has_tab,
    .refresh = refresh,
    .enter = enter,
};
