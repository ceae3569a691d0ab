/* One turn or span: when it was, and where its time went. */
#include "core/analysis/slow_turns.h"
#include "core/analysis/stack_summary.h"
#include "core/analysis/turn_summary.h"
#include "tui/screen/drawing/stack_pane.h"

enum { HEADING_ROWS = 3 };

enum { TIME, SHARE, ACTIVITY, FUNCTION, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [TIME] = {"TIME", CELL_AMOUNT, 7},
    [SHARE] = {"SHARE%", CELL_PERCENT, 6, .sorts_alike = true},
    [ACTIVITY] = {"DOING", CELL_TEXT, 12, .most = 48},
    [FUNCTION] = {"IN", CELL_FUNCTION, 16, .stretch = 1},
};

struct turn_parts {
    struct grid grid;
    struct pager stack;
    struct rect heading;
};

static void close_view(void *state) {
    pager_free(&((struct turn_parts *)state)->stack);
}

static void refresh(struct viewer *viewer, void *state) {
    const struct model *model = viewer->model;
    const struct turn *turn = &viewer->turn;
    struct grid *grid = state;
    struct stack_summaries summaries = {0};
    if (!viewer_is_held(viewer))
        slow_turns_follow(model, &viewer->turn);
    for (size_t i = 0; i < turn->sample_count; i++)
        stack_summaries_add(&summaries, model, turn->samples[i].stack);
    stack_summaries_tell_apart(&summaries);
    for (size_t i = 0; i < turn->sample_count; i++) {
        const struct turn_sample *sample = &turn->samples[i];
        union cell *cells = grid_add(grid, map_pair(sample->tags, sample->stack), STYLE_PLAIN);
        cells[TIME].number = (double)sample->value_ns;
        cells[SHARE].number = percent(sample->value_ns, turn->length_ns);
        cells[ACTIVITY].text = grid_text(grid, "%s", turn_activity(model, sample->tags).message);
        cells[FUNCTION].text =
            model_text(model, stack_summaries_get(&summaries, model, sample->stack).function);
    }
    stack_summaries_free(&summaries);
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct turn_parts *parts = state;
    const struct row *row = grid_selected(&parts->grid);
    parts->heading = rect_take_top(&area, HEADING_ROWS);
    pager_clear(&parts->stack);
    if (row) {
        pager_add_heading(&parts->stack, "Stack");
        stack_pane_add_stack(&parts->stack, viewer, (stack_id)row->key);
    }
    int height = row ? MIN((int)parts->grid.rows.count + 1, area.height * 2 / 5) : area.height;
    grid_layout(&parts->grid, rect_take_top(&area, height));
    pager_layout(&parts->stack, area);
}

static void draw_times(const struct turn *turn, struct pen pen) {
    int64_t sampled = 0;
    for (size_t i = 0; i < turn->sample_count; i++)
        sampled = wrapping_add(sampled, turn->samples[i].value_ns);
    pen_format(&pen, STYLE_GOOD, " CPU %s", units_format((double)turn->cpu_ns, "nanoseconds").text);
    pen_format(&pen, STYLE_COOL, "  waiting %s",
               units_format((double)turn_waiting_ns(turn), "nanoseconds").text);
    pen_format(&pen, STYLE_FAINT, "  samples cover %.0f%%", percent(sampled, turn->length_ns));
    pen_format(&pen, STYLE_WARNING, "  %s", turn_status(turn).message);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct turn_parts *parts = state;
    const struct model *model = viewer->model;
    const struct turn *turn = &viewer->turn;
    const char *span = turn_span_name(model, turn);
    struct pen pen = pen_at(parts->heading, 0);
    pen_format(&pen, STYLE_STRONG, " %s%s took %s", *span ? "Span " : "A turn", span,
               turn_length_text(turn).text);
    pen_format(&pen, STYLE_PLAIN, " from %s, in thread %s", turn_start_text(model, turn).text,
               turn_thread_text(model, turn).message);
    if (viewer->has_several_processes)
        pen_format(&pen, STYLE_PLAIN, " of %s %d", model_text(model, turn->task.process),
                   turn->task.pid);
    draw_times(turn, pen_at(parts->heading, 1));
    pen = pen_at(parts->heading, 2);
    struct tag_list tags = tags_list(&model->tags, turn->tags);
    array_each (tag, &tags)
        pen_format(&pen, STYLE_FAINT, " %s=%s", model_text(model, tag->key),
                   model_text(model, tag->value));
    pager_draw(&parts->stack);
    if (!turn->sample_count)
        pen_placeholder(parts->grid.area,
                        "No sample fell inside it. A higher rate (S) catches shorter turns.");
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    return stack_pane_act(&((struct turn_parts *)state)->stack, action) || grid_act(state, action);
}

static bool on_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct turn_parts *parts = state;
    pager_mouse(&parts->stack, mouse);
    return grid_mouse(&parts->grid, mouse);
}

const struct view turn_view = {
    .title = "Turn",
    .fixed_type = "wall",
    .hints = {ACTION_BACK, ACTION_AGAINST_ORDINARY, ACTION_FOLD},
    VIEW_STATE(struct turn_parts, {columns, COLUMN_COUNT, TIME, "nanoseconds"}),
    .has_table = true,
    .close = close_view,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
    .mouse = on_mouse,
};
