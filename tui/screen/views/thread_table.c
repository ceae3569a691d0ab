#include "tui/screen/views/thread_table.h"

#include "core/base/clock.h"
#include "tui/screen/views/stack_pane.h"
#include "tui/screen/views/strips.h"

#include <math.h>

enum {
    PID,
    TID,
    COUNT,
    NAME,
    STATE,
    CPU,
    WAIT,
    FOR,
    SWITCHES,
    FAULTS,
    STRIP,
    IN,
    CREATOR,
    COLUMN_COUNT
};

static const struct column columns[COLUMN_COUNT] = {
    [PID] = {"PID", CELL_ID, 4, .most = 8, .luxury = 2},
    [TID] = {"TID", CELL_ID, 4, .most = 8},
    [COUNT] = {"COUNT", CELL_COUNT, 5},
    [NAME] = {"NAME", CELL_TEXT, 8, .most = 15},
    [STATE] = {"STATE", CELL_STATE, 9, .most = 11},
    [CPU] = {"CPU%", CELL_PERCENT, 5},
    [WAIT] = {"WAIT%", CELL_PERCENT, 5, .luxury = 1},
    [FOR] = {"FOR", CELL_DURATION, 6},
    [SWITCHES] = {"CSW/s", CELL_COUNT, 6, .luxury = 4},
    [FAULTS] = {"FLT/s", CELL_COUNT, 6, .luxury = 5},
    [STRIP] = {"HISTORY", CELL_CUSTOM, 7, .stretch = 2, .luxury = 3},
    [IN] = {"IN", CELL_FUNCTION, 17, .stretch = 3},
    [CREATOR] = {"CREATED BY", CELL_FUNCTION, 20, .stretch = 1, .luxury = 6},
};

/* Beside charts there is room for the strips only on a wide screen. */
enum { BRIEF_STRIP_WIDTH = 110 };

const struct grid_plan thread_table_plan = {columns, COLUMN_COUNT, CPU};

void thread_table_close(void *state) {
    struct thread_table *table = state;
    pager_free(&table->stack);
    array_free(&table->rows);
    array_free(&table->lines);
    array_free(&table->line_of_row);
    array_free(&table->strips);
}

/* Stacks that differ only in the lines within their functions count as the same. */
static uint64_t hash_functions(const struct model *model, stack_id stack, struct map *known) {
    uint64_t hash = map_get(known, stack);
    if (hash)
        return hash;
    stack_lines lines = {0};
    resolver_list_lines(model, stack, false, &lines);
    array_each (line, &lines)
        hash = map_hash((uint64_t[]){hash, (*line)->function}, 2 * sizeof hash);
    array_free(&lines);
    map_set(known, stack, hash | 1);
    return hash | 1;
}

static uint64_t key_of(const struct thread_table *table, const struct model *model,
                       const struct thread_row *row, struct map *known) {
    const struct task *task = &row->task;
    switch (table->grouping) {
    case THREADS_BY_STACK:
        return row->state == STATE_ENDED ? 0 : hash_functions(model, row->stack, known);
    case THREADS_BY_CREATOR:
        return hash_functions(model, row->created_by, known);
    case THREADS_BY_NAME:
        return task->thread;
    default:
        return strips_key(task);
    }
}

static const char *creator_of(const struct model *model, const struct thread_row *row) {
    return stack_pane_place(model, row->created_by, true);
}

static void join(const struct model *model, struct thread_line *line,
                 const struct thread_row *row) {
    struct thread_row sum = line->row;
    bool was_alive = sum.state != STATE_ENDED, is_alive = row->state != STATE_ENDED;
    line->has_mixed_names |= sum.task.thread != row->task.thread;
    if (!line->has_mixed_creators && sum.created_by != row->created_by)
        line->has_mixed_creators = strcmp(creator_of(model, &sum), creator_of(model, row)) != 0;
    thread_row_merge(&sum, row);
    if (is_alive > was_alive || (is_alive == was_alive && row->since < line->row.since))
        line->row = *row;
    line->row.cpu_ns = sum.cpu_ns;
    line->row.runnable_ns = sum.runnable_ns;
    line->row.switches = sum.switches;
    line->row.faults = sum.faults;
}

static bool matches(const struct viewer *viewer, const struct thread_row *row,
                    struct map *verdicts) {
    const struct pattern *pattern = &viewer->patterns[PATTERN_THREADS];
    const struct model *model = viewer->model;
    if (pattern_matches(pattern, model_text(model, row->task.thread)) ||
        pattern_matches(pattern, thread_state_name(row->state)))
        return true;
    if (!map_get(verdicts, row->stack))
        map_set(verdicts, row->stack, 1 + stack_pane_matches(model, row->stack, pattern));
    return map_get(verdicts, row->stack) > 1;
}

static void make_lines(struct thread_table *table, const struct viewer *viewer) {
    struct map positions = {0}, hashes = {0}, verdicts = {0};
    bool filters = !table->is_brief && pattern_is_set(&viewer->patterns[PATTERN_THREADS]);
    table->lines.count = table->line_of_row.count = 0;
    array_each (row, &table->rows) {
        array_push(&table->line_of_row, 0);
        if (filters && !matches(viewer, row, &verdicts))
            continue;
        uint64_t key = key_of(table, viewer->model, row, &hashes),
                 position = map_get(&positions, key);
        if (position) {
            join(viewer->model, &table->lines.items[position - 1], row);
        } else {
            array_push(&table->lines, (struct thread_line){.row = *row, .key = key});
            map_set(&positions, key, position = table->lines.count);
        }
        array_last(&table->line_of_row) = position;
        int64_t *count = &table->lines.items[position - 1].count;
        *count = wrapping_add(*count, MAX(row->folded, 1));
    }
    map_free(&positions);
    map_free(&hashes);
    map_free(&verdicts);
}

static const char *name_of(struct thread_table *table, const struct model *model,
                           const struct thread_line *line) {
    const char *name = model_text(model, line->row.task.thread);
    if (line->has_mixed_names)
        return grid_text(&table->grid, "%s...", name);
    if (table->grouping == THREADS_APART && !line->row.task.tid)
        return grid_text(&table->grid, "%s x%s", name,
                         units_format((double)line->count, "count").text);
    return name;
}

static void add_line(struct thread_table *table, const struct viewer *viewer,
                     const struct thread_line *line, struct range range) {
    const struct model *model = viewer->model;
    const struct thread_row *row = &line->row;
    bool has_ended = row->state == STATE_ENDED;
    bool is_narrowed_to =
        steps_has(viewer, STEP_THREAD) && strips_key(&viewer->thread) == line->key;
    double seconds = (double)MAX(range.to - range.from, 1) / 1000;
    union cell *cells = grid_add(&table->grid, line->key,
                                 is_narrowed_to ? STYLE_ACCENT
                                 : has_ended    ? STYLE_FAINT
                                                : STYLE_PLAIN);
    cells[PID].number = row->task.pid ? (double)row->task.pid : NAN;
    cells[TID].number = row->task.tid ? (double)row->task.tid : NAN;
    cells[COUNT].number = (double)line->count;
    cells[NAME].text = name_of(table, model, line);
    cells[STATE].number = row->state;
    /* Rounded as it is shown, so that idle threads do not trade places, and ended ones come last.
     */
    double cpu = round((double)row->cpu_ns / seconds * 1000 / SECOND) / 10;
    cells[CPU].number = has_ended && cpu == 0 ? NAN : cpu;
    cells[WAIT].number = (double)row->runnable_ns / seconds * 100 / SECOND;
    if (!has_ended && range.to > row->since)
        cells[FOR].number = (double)range.to - (double)row->since;
    cells[SWITCHES].number = (double)row->switches / seconds;
    cells[FAULTS].number = (double)row->faults / seconds;
    cells[IN].text = stack_pane_place(model, row->stack, !thread_state_wants_cpu(row->state));
    if (row->blocked_by && !has_ended)
        cells[IN].text =
            grid_text(&table->grid, "blocked by %d in %s", row->blocked_by, cells[IN].text);
    cells[CREATOR].text = line->has_mixed_creators ? "[several]" : creator_of(model, row);
    if (table->grouping == THREADS_BY_CREATOR && *cells[CREATOR].text)
        cells[IN].text =
            grid_text(&table->grid, "%s, made by %s", cells[IN].text, cells[CREATOR].text);
}

void thread_table_refresh(struct thread_table *table, const struct viewer *viewer) {
    struct range range = timeline_range(&viewer->timeline);
    struct sample_filter filter = viewer_filter(viewer);
    bool is_grouped = table->grouping != THREADS_APART, *is_absent = table->grid.is_absent;
    /* Narrowing to a thread is for the other views: here its fellows stay in reach. */
    filter.pid = steps_has(viewer, STEP_PROCESS) ? viewer->process.pid : 0;
    filter.tid = 0;
    filter.thread = NAME_NONE;
    threads_in_range(viewer->model, range, &filter, &table->rows);
    make_lines(table, viewer);
    is_absent[PID] = is_grouped || !table->rows.count ||
                     table->rows.items[0].task.pid == array_last(&table->rows).task.pid;
    is_absent[TID] = is_grouped;
    is_absent[COUNT] = !is_grouped;
    is_absent[SWITCHES] = is_absent[FAULTS] = table->is_brief;
    is_absent[CREATOR] = table->is_brief || table->grouping == THREADS_BY_CREATOR;
    grid_clear(&table->grid);
    array_each (line, &table->lines)
        add_line(table, viewer, line, history_snap(&viewer->model->history, range));
    grid_sort(&table->grid);
}

void thread_table_regroup(struct thread_table *table) {
    table->grouping = table->grouping == THREADS_BY_NAME ? THREADS_APART : table->grouping + 1;
    grid_init_order(&table->grid, table->grouping == THREADS_APART ? CPU : COUNT);
}

const struct thread_line *thread_table_selected(const struct thread_table *table) {
    const struct row *row = grid_selected(&table->grid);
    return row ? &table->lines.items[row->index] : NULL;
}

static void enter(struct thread_table *table, struct viewer *viewer) {
    const struct thread_line *line = thread_table_selected(table);
    if (!line)
        return;
    grid_select(&table->grid, table->grid.selected);
    if (table->grouping == THREADS_APART)
        viewer->thread = line->row.task;
    steps_set(viewer, table->grouping == THREADS_APART ? STEP_THREAD : STEP_STACK_PANE, true);
}

bool thread_table_act(struct thread_table *table, struct viewer *viewer, enum action action) {
    if (action == ACTION_ENTER)
        enter(table, viewer);
    else if (grid_act(&table->grid, action))
        table->stack.top = 0;
    else
        return stack_pane_act(&table->stack, action);
    return true;
}

bool thread_table_point(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct thread_table *table = state;
    pager_point(&table->stack, mouse);
    return grid_point(&table->grid, mouse);
}

static struct rect strip_area(const struct grid *grid) {
    int rows = (int)MIN(grid->rows.count - grid->top, (size_t)MAX(grid->area.height - 1, 0));
    return (struct rect){grid->x[STRIP], grid->area.y + 1, grid->width[STRIP], rows};
}

void thread_table_layout(struct thread_table *table, const struct viewer *viewer,
                         struct rect area) {
    struct grid *grid = &table->grid;
    struct map rows = {0};
    grid->is_absent[STRIP] =
        table->grouping != THREADS_APART || (table->is_brief && area.width < BRIEF_STRIP_WIDTH);
    grid_layout(grid, area);
    struct rect strips = strip_area(grid);
    for (size_t i = 0; i < (size_t)strips.height; i++)
        map_set(&rows, grid->rows.items[grid->top + i].key, i + 1);
    table->strips.count = 0;
    array_cover(&table->strips, (size_t)(strips.width * strips.height));
    strips_read(&viewer->timeline, &rows, strips.width, table->strips.items);
    map_free(&rows);
}

static int compare_creators(const void *left, const void *right) {
    const struct creator *a = left, *b = right;
    return ORDER(b->count, a->count) ?: ORDER(a->stack, b->stack);
}

static void list_creators(const struct thread_table *table, const struct model *model,
                          const struct thread_line *line, creators *found) {
    struct map positions = {0}, hashes = {0};
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct thread_row *row = &table->rows.items[i];
        if (table->line_of_row.items[i] != (size_t)(line - table->lines.items) + 1)
            continue;
        uint64_t key = hash_functions(model, row->created_by, &hashes);
        if (!map_get(&positions, key)) {
            array_push(found, (struct creator){row->created_by});
            map_set(&positions, key, found->count);
        }
        int64_t *count = &found->items[map_get(&positions, key) - 1].count;
        *count = wrapping_add(*count, MAX(row->folded, 1));
    }
    array_sort(found, compare_creators);
    map_free(&positions);
    map_free(&hashes);
}

void thread_table_layout_stack(struct thread_table *table, const struct viewer *viewer,
                               struct rect area) {
    const struct thread_line *line = area.height ? thread_table_selected(table) : NULL;
    stack_pane_describe(&table->stack, viewer, &table->rows, line ? &line->row : NULL,
                        line ? line->count : 0);
    creators found = {0};
    if (line)
        list_creators(table, viewer->model, line, &found);
    stack_pane_add_creators(&table->stack, viewer, &found);
    array_free(&found);
    pager_layout(&table->stack, area);
}

void thread_table_draw(const struct thread_table *table, const struct viewer *viewer) {
    grid_draw(&table->grid);
    strips_draw(&viewer->timeline, strip_area(&table->grid), table->strips.items);
    pager_draw(&table->stack);
}
