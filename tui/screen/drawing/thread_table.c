#include "tui/screen/drawing/thread_table.h"

#include "core/analysis/thread_history.h"
#include "core/base/clock.h"
#include "tui/screen/drawing/history_bars.h"
#include "tui/screen/drawing/stack_pane.h"
#include "tui/screen/terminal/shorten.h"

#include <math.h>

enum {
    PID,
    TID,
    COUNT,
    NAME,
    TITLE,
    STATE,
    CPU,
    WAIT,
    FOR,
    SWITCHES,
    FAULTS,
    HISTORY,
    ON,
    IN,
    CREATOR,
    COLUMN_COUNT
};

static const struct column columns[COLUMN_COUNT] = {
    [PID] = {"PID", CELL_ID, 4, .most = 8, .drop_rank = 2},
    [TID] = {"TID", CELL_ID, 4, .most = 8},
    [COUNT] = {"COUNT", CELL_COUNT, 5},
    [NAME] = {"NAME", CELL_TEXT, 8, .most = 15},
    [TITLE] = {"NAME OR TITLE", CELL_TITLE, 16, .stretch = 12},
    [STATE] = {"STATE", CELL_STATE, 9, .most = 11},
    [CPU] = {"CPU%", CELL_PERCENT, 5},
    [WAIT] = {"READY%", CELL_PERCENT, 6, .drop_rank = 1},
    [FOR] = {"FOR", CELL_DURATION, 7},
    [SWITCHES] = {"CSW/s", CELL_COUNT, 6, .drop_rank = 4},
    [FAULTS] = {"FLT/s", CELL_COUNT, 6, .drop_rank = 5},
    [HISTORY] = {"HISTORY", CELL_CUSTOM, 7, .stretch = 2, .drop_rank = 3},
    [ON] = {"ON", CELL_TITLE, 16, .stretch = 5},
    [IN] = {"IN", CELL_FUNCTION, 17, .stretch = 3},
    [CREATOR] = {"CREATED BY", CELL_FUNCTION, 20, .stretch = 1, .drop_rank = 6},
};

/* Beside charts there is room for HISTORY and ON only on a wide screen. */
enum { BRIEF_HISTORY_WIDTH = 110 };
/* From this width on, counters and HISTORY give way so that an address and a function fit. */
enum { ROOMY_WIDTH = 96, ROOMY_ON = 21, ROOMY_IN = 21 };

const struct thread_table thread_table_full = {{columns, COLUMN_COUNT, CPU}};
const struct thread_table thread_table_brief = {{columns, COLUMN_COUNT, CPU}, .is_brief = true};

void thread_table_close(void *state) {
    struct thread_table *table = state;
    pager_free(&table->stack);
    thread_groups_free(&table->threads);
    array_free(&table->history);
}

static const char *name_of(struct thread_table *table, const struct model *model,
                           const struct thread_group *group, name_id shown) {
    const char *name = model_text(model, shown);
    if (group->has_mixed_names)
        return grid_text(&table->grid, "%s...", name);
    if (table->grouping == THREADS_APART && !group->row.task.tid)
        return grid_text(&table->grid, "%s x%s", name,
                         units_format((double)group->count, "count").text);
    return name;
}

static const char *creator_of(struct thread_table *table, const struct model *model,
                              const struct thread_group *group) {
    const char *name = model_text(model, group->creator.function);
    if (group->has_mixed_creators)
        return "[several]";
    return group->creator.line
               ? grid_text(&table->grid, "%s" SHORTEN_BREAK ":%u", name, group->creator.line)
               : name;
}

static void add_group(struct thread_table *table, const struct viewer *viewer,
                      const struct thread_group *group, struct range range) {
    const struct model *model = viewer->model;
    const struct thread_row *row = &group->row;
    bool has_ended = row->state == STATE_ENDED;
    bool is_narrowed_to =
        viewer_has(viewer, CHOICE_THREAD) && thread_key(&viewer->thread) == group->key;
    double seconds = (double)MAX(range.to - range.from, 1) / 1000;
    union cell *cells = grid_add(&table->grid, group->key,
                                 is_narrowed_to ? STYLE_ACCENT
                                 : has_ended    ? STYLE_FAINT
                                                : STYLE_PLAIN);
    cells[PID].number = row->task.pid ? (double)row->task.pid : NAN;
    cells[TID].number = row->task.tid ? (double)row->task.tid : NAN;
    cells[COUNT].number = (double)group->count;
    cells[TITLE].text = name_of(table, model, group, group->name);
    cells[NAME].text = name_of(table, model, group, row->task.thread);
    cells[STATE].number = row->state;
    /* Rounded as shown, so that idle threads do not trade places. NAN sorts ended ones last. */
    double cpu = round((double)row->cpu_ns / seconds * 1000 / SECOND) / 10;
    cells[CPU].number = has_ended && cpu == 0 ? NAN : cpu;
    cells[WAIT].number = (double)row->runnable_ns / seconds * 100 / SECOND;
    if (!has_ended && range.to > row->since) {
        cells[FOR].number = (double)range.to - (double)row->since;
        array_last(&table->grid.rows).is_lower_bound = row->began_earlier;
    }
    cells[SWITCHES].number = (double)row->switches / seconds;
    cells[FAULTS].number = (double)row->faults / seconds;
    cells[ON].text = group->has_mixed_targets ? "[several]" : model_text(model, group->on);
    table->has_targets |= *cells[ON].text;
    cells[IN].text = model_text(model, group->in.function);
    if (row->blocked_by && !has_ended)
        cells[IN].text = grid_text(&table->grid, "blocked by %d in " SHORTEN_BREAK "%s",
                                   row->blocked_by, cells[IN].text);
    cells[CREATOR].text = creator_of(table, model, group);
    if (table->grouping == THREADS_BY_CREATOR && *cells[CREATOR].text)
        cells[IN].text = grid_text(&table->grid, "%s" SHORTEN_BREAK ", made by " SHORTEN_BREAK "%s",
                                   cells[IN].text, cells[CREATOR].text);
}

void thread_table_refresh(struct thread_table *table, const struct viewer *viewer) {
    struct range range = timeline_range(&viewer->timeline);
    struct sample_filter filter = viewer_filter(viewer);
    bool is_grouped = table->grouping != THREADS_APART, *is_absent = table->grid.is_absent;
    /* Narrowing to a thread is for the other views: this table still lists every thread. */
    filter.pid = viewer_has(viewer, CHOICE_PROCESS) ? viewer->process.pid : 0;
    filter.tid = 0;
    filter.thread = NAME_NONE;
    thread_groups_update(&table->threads, viewer->model, range, &filter, table->grouping,
                         viewer_row_filter(viewer));
    const thread_rows *rows = &table->threads.rows;
    is_absent[PID] =
        is_grouped || !rows->count || rows->items[0].task.pid == array_last(rows).task.pid;
    /* A title tells processes apart, so beside only one the brief table has no room to spare for
     * it. */
    is_absent[NAME] = table->threads.has_titles && !(table->is_brief && is_absent[PID]);
    is_absent[TITLE] = !is_absent[NAME];
    is_absent[TID] = is_grouped;
    is_absent[COUNT] = !is_grouped;
    is_absent[SWITCHES] = is_absent[FAULTS] = table->is_brief;
    is_absent[CREATOR] = table->is_brief || table->grouping == THREADS_BY_CREATOR;

    array_each (group, &table->threads.groups)
        add_group(table, viewer, group, history_snap(&viewer->model->history, range));
}

void thread_table_regroup(struct thread_table *table) {
    table->grouping = table->grouping == THREADS_BY_NAME ? THREADS_APART : table->grouping + 1;
    grid_reset_order(&table->grid, table->grouping == THREADS_APART ? CPU : COUNT);
}

const struct thread_group *thread_table_selected(const struct thread_table *table) {
    const struct row *row = grid_selected(&table->grid);
    return row ? &table->threads.groups.items[row->index] : NULL;
}

static void enter(struct thread_table *table, struct viewer *viewer) {
    const struct thread_group *group = thread_table_selected(table);
    if (!group)
        return;
    grid_select(&table->grid, table->grid.selected);
    if (table->grouping == THREADS_APART)
        viewer->thread = group->row.task;
    viewer_set(viewer, table->grouping == THREADS_APART ? CHOICE_THREAD : CHOICE_STACK_PANE, true);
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

bool thread_table_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct thread_table *table = state;
    pager_mouse(&table->stack, mouse);
    return grid_mouse(&table->grid, mouse);
}

static struct rect history_area(const struct grid *grid) {
    int rows = (int)MIN(grid->rows.count - grid->top, (size_t)MAX(grid->area.height - 1, 0));
    return (struct rect){grid->x[HISTORY], grid->area.y + 1, grid->width[HISTORY], rows};
}

void thread_table_layout(struct thread_table *table, const struct viewer *viewer,
                         struct rect area) {
    struct grid *grid = &table->grid;
    struct map rows = {0};
    grid->is_absent[HISTORY] =
        table->grouping != THREADS_APART || (table->is_brief && area.width < BRIEF_HISTORY_WIDTH);
    grid->is_absent[ON] =
        !table->has_targets || (table->is_brief && area.width < BRIEF_HISTORY_WIDTH);
    bool is_roomy = !grid->is_absent[ON] && area.width >= ROOMY_WIDTH;
    grid->needed[ON] = is_roomy ? ROOMY_ON : 0;
    grid->needed[IN] = is_roomy ? ROOMY_IN : 0;
    grid_layout(grid, area);
    struct rect history = history_area(grid);
    for (size_t i = 0; i < (size_t)history.height; i++)
        map_set(&rows, grid->rows.items[grid->top + i].key, i + 1);
    table->history.count = 0;
    array_cover(&table->history, (size_t)(history.width * history.height));
    thread_history_read(&viewer->model->history, viewer->timeline.axis, &rows, history.width,
                        table->history.items);
    map_free(&rows);
}

void thread_table_layout_stack(struct thread_table *table, const struct viewer *viewer,
                               struct rect area) {
    const struct thread_group *group = area.height ? thread_table_selected(table) : NULL;
    pager_clear(&table->stack);
    if (group)
        stack_pane_add_group(&table->stack, viewer, &table->threads, group);
    pager_layout(&table->stack, area);
}

void thread_table_draw(const struct thread_table *table, const struct viewer *viewer) {

    history_bars_draw(&viewer->timeline, history_area(&table->grid), table->history.items);
    pager_draw(&table->stack);
}
