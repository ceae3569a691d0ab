/* What threads waited on, by the time lost, with the stacks that waited for the selected one. */
#include "core/analysis/waits.h"
#include "tui/screen/drawing/empty_state.h"
#include "tui/screen/drawing/share_pane.h"
#include "tui/screen/drawing/stack_pane.h"

enum { LOST, SHARE, UNSURE, IDLE, THREADS, STATE, AWAITED, TARGET, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [LOST] = {"LOST", CELL_AMOUNT, 6},
    [SHARE] = {"LOST%", CELL_PERCENT, 6, .drop_rank = 2, .sorts_alike = true},
    [UNSURE] = {"UNSURE", CELL_AMOUNT, 6},
    [IDLE] = {"IDLE", CELL_AMOUNT, 6},
    [THREADS] = {"THREADS", CELL_COUNT, 7, .drop_rank = 1},
    [STATE] = {"STATE", CELL_TEXT, 5, .most = 11},
    [AWAITED] = {"AWAITS", CELL_TEXT, 6, .most = 7},
    [TARGET] = {"ON", CELL_TITLE, 28, .stretch = 1},
};

static const size_t class_columns[] = {
    [WAIT_LOST] = LOST, [WAIT_UNSURE] = UNSURE, [WAIT_IDLE] = IDLE};

struct waits {
    struct grid grid;
    struct wait_summaries summaries;
    struct pager stacks;
};

static void close_view(void *state) {
    struct waits *waits = state;
    waits_free(&waits->summaries);
    pager_free(&waits->stacks);
}

static struct query shown_query(const struct viewer *viewer, const void *state) {
    return viewer_query(viewer, viewer_profile(viewer, "offcpu"));
}

static const char *state_text(const struct model *model, const struct wait_summary *wait) {
    return wait->cause.state ? model_text(model, wait->cause.state) : "unknown";
}

static void add_row(const struct model *model, struct waits *waits,
                    const struct wait_summary *wait) {
    enum wait_class class = awaited_class(wait->cause.awaited);
    union cell *cells =
        grid_add(&waits->grid, wait->key, class == WAIT_IDLE ? STYLE_FAINT : STYLE_PLAIN);
    cells[class_columns[class]].number = (double)wait->time_ns;
    if (class == WAIT_LOST)
        cells[SHARE].number = percent(wait->time_ns, waits->summaries.totals_ns[WAIT_LOST]);
    cells[THREADS].number = (double)wait->threads;
    cells[STATE].text = state_text(model, wait);
    cells[AWAITED].text = awaited_name(wait->cause.awaited);
    cells[TARGET].text = model_text(model, wait->cause.on);
}

static void refresh(struct viewer *viewer, void *state) {
    struct waits *waits = state;
    const struct model *model = viewer->model;
    struct query query = shown_query(viewer, state);
    bool filters_stacks = pattern_is_set(query.focus) || pattern_is_set(query.hide);
    if (filters_stacks)
        viewer_select(viewer, &query);
    waits_summarize(&waits->summaries, model, query.dataset.range, &query.filter,
                    filters_stacks ? &viewer->selection : NULL);
    waits->grid.is_absent[UNSURE] = !waits->summaries.totals_ns[WAIT_UNSURE];
    array_each (wait, &waits->summaries.waits)
        if (viewer_shows_row(viewer, model_text(model, wait->cause.on)) ||
            viewer_shows_row(viewer, state_text(model, wait)))
            add_row(model, waits, wait);
}

static const struct wait_summary *selected_wait(const struct waits *waits) {
    const struct row *row = grid_selected(&waits->grid);
    array_each (wait, &waits->summaries.waits)
        if (row && wait->key == row->key)
            return wait;
    return NULL;
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct waits *waits = state;
    const struct wait_summary *wait = selected_wait(waits);
    pager_clear(&waits->stacks);
    if (!wait) {
        grid_layout(&waits->grid, area);
        return;
    }
    int table_rows = MIN((int)waits->grid.rows.count + 1, (area.height + 1) / 2);
    grid_layout(&waits->grid, rect_take_top(&area, table_rows));
    struct buffer title = {0};
    if (wait->cause.on)
        buffer_format(&title, "Waiting on %s", model_text(viewer->model, wait->cause.on));
    else if (wait->cause.awaited == AWAITED_CPU)
        buffer_add_text(&title, "Ready to run, and waiting for a CPU");
    else
        buffer_format(&title, "Waits with no target: %s", state_text(viewer->model, wait));
    pager_add_heading(&waits->stacks, title.items);
    share_pane_add(&waits->stacks, viewer, stack_shares_of(&waits->summaries.stacks, wait->key),
                   area.height - 1);
    pager_layout(&waits->stacks, area);
    array_free(&title);
}

static const char *why_empty(const struct viewer *viewer, const struct waits *waits) {
    if (!viewer->model->history.slices.count)
        return "Waiting for samples...";
    if (!waits_are_tagged(viewer->model))
        return "This comes from an older proftop, which did not record what threads wait on. The "
               "offcpu profile (t) still shows where they wait.";
    if (waits->summaries.tally.rows.count)
        return "Nothing passes the filters. Esc takes them off in turn.";
    return empty_state_reason(viewer, "offcpu", "No thread was seen waiting in this range.");
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct waits *waits = state;
    struct pen pen = pen_at(viewer->status, 0);
    pager_draw(&waits->stacks);
    if (!waits->grid.rows.count) {
        pen_placeholder(waits->grid.area, why_empty(viewer, waits));
        return;
    }
    pen_format(&pen, STYLE_STRONG, " %s lost",
               units_format((double)waits->summaries.totals_ns[WAIT_LOST], "nanoseconds").text);
    pen_format(&pen, STYLE_PLAIN, " waiting for an answer or a CPU; %s idle; summed over threads",
               units_format((double)waits->summaries.totals_ns[WAIT_IDLE], "nanoseconds").text);
}

static void enter(struct viewer *viewer, void *state) {
    const struct wait_summary *wait = selected_wait(state);
    if (!wait)
        return;
    const struct model *model = viewer->model;
    struct wait_cause cause = wait->cause;
    struct exact_tag tags[3];
    size_t count = 0, namesakes = 0, of_state = 0;
    /* Only the tags that tell this row from the others, since each takes room on the screen. */
    array_each (other, &((const struct waits *)state)->summaries.waits) {
        bool has_state = other->cause.state == cause.state;
        namesakes += other->cause.on == cause.on && (cause.on || has_state);
        of_state += has_state;
    }
    if (!cause.on)
        tags[count++] = (struct exact_tag){TAG_STATE, model_text(model, cause.state)};
    if (cause.on || of_state > namesakes)
        tags[count++] = (struct exact_tag){TAG_ON, model_text(model, cause.on)};
    if (namesakes > 1)
        tags[count++] = (struct exact_tag){
            TAG_AWAITS, cause.awaited == AWAITED_UNKNOWN ? "" : awaited_name(cause.awaited)};
    if (viewer_jump_to_tags(viewer, VIEW_FLAME, tags, count))
        viewer_choose_type(viewer, "offcpu");
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct waits *waits = state;
    if (!grid_act(&waits->grid, action))
        return stack_pane_act(&waits->stacks, action);
    waits->stacks.top = 0;
    return true;
}

static bool on_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct waits *waits = state;
    pager_mouse(&waits->stacks, mouse);
    return grid_mouse(&waits->grid, mouse);
}

const struct view waits_view = {
    .title = "Waits",
    .key = 'W',
    .fixed_type = "offcpu",
    .enter_hint = "open",
    .hints = {ACTION_ENTER, ACTION_SORT_LEFT, ACTION_SEARCH, ACTION_ALL_TIME, ACTION_EARLIER,
              ACTION_RESET},
    .filter_prompt = "Filter by target or state: ",
    .needs_host = true,
    .has_sparkline = true,
    .status_rows = 1,
    VIEW_STATE(struct waits,
               {columns, COLUMN_COUNT, LOST, "nanoseconds", .breaks_ties_as_added = true}),
    .has_table = true,
    .close = close_view,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .enter = enter,
    .act = act,
    .mouse = on_mouse,
    .query = shown_query,
};
