/* The processes behind one socket. Enter narrows every other view to one. */
#include "core/base/clock.h"
#include "tui/screen/viewer.h"

#include <math.h>

enum { PID, NAME, CPU, BAR, WAIT, THREADS, RSS, HEAP, NOTE, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [PID] = {"PID", CELL_ID, 7},
    [NAME] = {"NAME", CELL_TEXT, 12, .most = 32},
    [CPU] = {"CPU%", CELL_PERCENT, 6},
    [BAR] = {"", CELL_BAR, 12, .luxury = 2},
    [WAIT] = {"WAIT%", CELL_PERCENT, 6, .luxury = 1},
    [THREADS] = {"THREADS", CELL_COUNT, 8},
    [RSS] = {"RSS", CELL_AMOUNT, 8},
    [HEAP] = {"HEAP", CELL_AMOUNT, 8},
    [NOTE] = {"NOTE", CELL_TEXT, 11, .stretch = 1},
};

struct process {
    struct task task;
    double cpu_ns, runnable_ns, threads, rss, heap;
};

struct processes {
    struct grid grid;
    ARRAY(struct process) all;
    struct map positions;
};

static void close_view(void *state) {
    struct processes *processes = state;
    array_free(&processes->all);
    map_free(&processes->positions);
}

static bool is_offered(const struct viewer *viewer) {
    return viewer->has_several_processes;
}

/* Short-lived processes have lost their ids, and are told apart by name. */
static uint64_t key_of(const struct task *task) {
    return map_pair((uint32_t)task->pid, task->pid ? 0 : task->process);
}

static struct process *find(const struct processes *processes, uint64_t key) {
    uint64_t position = map_get(&processes->positions, key);
    return position ? &processes->all.items[position - 1] : NULL;
}

static void add_threads(struct processes *processes, const struct model *model,
                        struct range range) {
    thread_rows rows = {0};
    threads_in_range(model, range, &(struct sample_filter){0}, &rows);
    array_each (row, &rows) {
        if (!find(processes, key_of(&row->task))) {
            array_push(&processes->all, (struct process){row->task});
            map_set(&processes->positions, key_of(&row->task), processes->all.count);
        }
        struct process *process = find(processes, key_of(&row->task));
        process->cpu_ns += (double)row->cpu_ns;
        process->runnable_ns += (double)row->runnable_ns;
        process->threads += row->state != STATE_ENDED;
    }
    array_free(&rows);
}

static void add_memory(struct processes *processes, const struct history *history,
                       struct range range) {
    struct span span = history_span(history, range);
    struct batch batch = {0};
    if (span.last)
        slice_unpack(history->slices.items[span.last - 1], SLICE_READINGS, &batch);
    array_each (reading, &batch.readings) {
        struct process *process = find(processes, key_of(&(struct task){reading->pid}));
        if (process && reading->series == SERIES_RSS)
            process->rss = (double)reading->value;
        if (process && reading->series == SERIES_HEAP)
            process->heap = (double)reading->value;
    }
    batch_free(&batch);
}

static void add_row(const struct viewer *viewer, struct grid *grid, const struct process *process,
                    struct range range) {
    int32_t pid = process->task.pid;
    double length = (double)MAX(range.to - range.from, 1) * MILLISECOND;
    bool is_narrowed_to = steps_has(viewer, STEP_PROCESS) && viewer->process.pid == pid;
    union cell *cells = grid_add(grid, key_of(&process->task),
                                 is_narrowed_to     ? STYLE_ACCENT
                                 : process->threads ? STYLE_PLAIN
                                                    : STYLE_FAINT);
    cells[PID].number = pid ? (double)pid : NAN;
    cells[NAME].text = model_text(viewer->model, process->task.process);
    cells[CPU].number = cells[BAR].number = 100 * process->cpu_ns / length;
    cells[WAIT].number = 100 * process->runnable_ns / length;
    cells[THREADS].number = process->threads;
    cells[RSS].number = process->rss;
    cells[HEAP].number = process->heap;
    cells[NOTE].text = !pid ? "short-lived" : process->threads ? "" : "ended";
}

static void refresh(struct viewer *viewer, void *state) {
    struct processes *processes = state;
    const struct model *model = viewer->model;
    const struct pattern *filter = &viewer->patterns[PATTERN_PROCESSES];
    struct range range = timeline_range(&viewer->timeline);
    processes->all.count = 0;
    map_clear(&processes->positions);
    add_threads(processes, model, range);
    add_memory(processes, &model->history, range);
    processes->grid.is_absent[HEAP] = !model->host.has_probes;
    grid_clear(&processes->grid);
    array_each (process, &processes->all)
        if (!pattern_is_set(filter) ||
            pattern_matches(filter, model_text(model, process->task.process)))
            add_row(viewer, &processes->grid, process, history_snap(&model->history, range));
    grid_sort(&processes->grid);
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    grid_layout(&((struct processes *)state)->grid, area);
}

static void draw(const struct viewer *viewer, const void *state) {
    grid_draw(&((const struct processes *)state)->grid);
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct processes *processes = state;
    const struct row *row = grid_selected(&processes->grid);
    if (action != ACTION_ENTER || !row)
        return grid_act(&processes->grid, action);
    struct task task = find(processes, row->key)->task;
    if (!task.pid) {
        viewer_say(viewer, STYLE_PLAIN, "These have no ids left. In Flame, o groups by process.");
        return true;
    }
    viewer->process = task;
    steps_set(viewer, STEP_THREAD, false);
    viewer_jump(viewer, VIEW_OVERVIEW);
    steps_set(viewer, STEP_PROCESS, true);
    return true;
}

const struct view processes_view = {
    .title = "Processes",
    .enter_hint = "narrow",
    .hints = {ACTION_ENTER, ACTION_SORT_LEFT, ACTION_SEARCH, ACTION_ALL_TIME, ACTION_EARLIER},
    .search_prompt = "Filter: ",
    .search = PATTERN_PROCESSES,
    .needs_timeline = true,
    .has_ribbon = true,
    .state_size = sizeof(struct processes),
    .table = &(const struct grid_plan){columns, COLUMN_COUNT, CPU, "bytes"},
    .close = close_view,
    .is_offered = is_offered,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
};
