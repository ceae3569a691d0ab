/* The lengths of turns as a chart and a histogram, and the slowest turns. */
#include "core/analysis/slow_turns.h"
#include "core/analysis/stack_summary.h"
#include "core/analysis/turn_coverage.h"
#include "core/analysis/turn_summary.h"
#include "core/base/clock.h"
#include "tui/screen/drawing/turn_figures.h"
#include "tui/screen/state/viewer.h"

#include <ctype.h>

enum {
    MAX_ROWS = 200,
    MAX_CHART_HEIGHT = 14,
    LEAST_CHART_HEIGHT = 5,
    HISTOGRAM_WIDTH = 32,
    STACK_ROWS = 2,
    STACK_CALLERS = 16,
};

enum { START, TOOK, CPU, WAITING, CPU_SHARE, NOTE, THREAD, SPAN, FUNCTION, TARGET, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [START] = {"START", CELL_TEXT, 11, .most = 22},
    [TOOK] = {"TOOK", CELL_AMOUNT, 6},
    [CPU] = {"CPU", CELL_AMOUNT, 6},
    [WAITING] = {"WAITING", CELL_AMOUNT, 7, .drop_rank = 2},
    [CPU_SHARE] = {"ON CPU", CELL_BAR, 8, .drop_rank = 4},
    [NOTE] = {"NOTE", CELL_TEXT, 7, .most = 9},
    [THREAD] = {"THREAD", CELL_TEXT, 10, .most = 24, .drop_rank = 1},
    [SPAN] = {"SPAN", CELL_TEXT, 8, .most = 24},
    [FUNCTION] = {"IN", CELL_FUNCTION, 14, .stretch = 1},
    [TARGET] = {"DOING", CELL_TEXT, 14, .stretch = 1, .drop_rank = 3},
};

struct slow {
    struct grid grid;
    struct turn_query query;
    struct slow_turns turns;
    bool has_source;
    struct error gap; /* Why there are no turns, or which are missing; empty for neither. */
    struct rect gap_area, histogram, groups, stack;
};

static void close_view(void *state) {
    slow_turns_free(&((struct slow *)state)->turns);
}

static bool has_tab(const struct viewer *viewer) {
    return model_has_turns(viewer->model);
}

static uint64_t key_of(const struct turn *turn) {
    int64_t identity[] = {turn->task.pid, turn->task.tid, turn->start_us,
                          turn->flags & (TURN_IS_SPAN | TURN_NESTED)};
    return map_hash(identity, sizeof identity);
}

/* NULL in an empty table. */
static const struct turn *selected_turn(const struct slow *slow) {
    array_each (turn, &slow->turns.slowest)
        if (slow->grid.rows.count && key_of(turn) == grid_selected_key(&slow->grid))
            return turn;
    return NULL;
}

static const char *note_of(const struct turn *turn) {
    return turn->flags & TURN_UNPROVEN    ? "unended?"
           : turn->flags & TURN_RUNNING   ? "unended"
           : turn->flags & TURN_ESTIMATED ? "estimate"
           : turn->flags & TURN_CUT_OFF   ? "cut off"
                                          : "";
}

static void add_row(const struct viewer *viewer, struct grid *grid, const struct turn *turn) {
    const struct model *model = viewer->model;
    struct error thread = turn_thread_text(model, turn),
                 activity = turn_activity(model, turn->tags);
    const char *span = turn_span_name(model, turn);
    if (!viewer_shows_row(viewer, thread.message) && !viewer_shows_row(viewer, span) &&
        !viewer_shows_row(viewer, activity.message) &&
        !stack_summary_matches(model, turn->stack, viewer_row_filter(viewer)))
        return;
    bool is_hanging =
        (turn->flags & (TURN_RUNNING | TURN_UNPROVEN)) == TURN_RUNNING && turn->length_ns >= SECOND;
    union cell *cells = grid_add(grid, key_of(turn), is_hanging ? STYLE_BAD : STYLE_PLAIN);
    cells[START].text = grid_text(grid, "%s", turn_start_text(model, turn).text);
    cells[TOOK].number = (double)turn->length_ns;
    cells[CPU].number = (double)turn->cpu_ns;
    cells[WAITING].number = (double)turn_waiting_ns(turn);
    cells[CPU_SHARE].number = 100 - percent(turn_waiting_ns(turn), turn->length_ns);
    cells[NOTE].text = note_of(turn);
    cells[THREAD].text = grid_text(grid, "%s", thread.message);
    cells[SPAN].text = span;
    cells[FUNCTION].text = stack_summary_function(model, turn->stack, true);
    cells[TARGET].text =
        grid_text(grid, "%s", turn->sample_count ? activity.message : "not sampled");
    grid->is_absent[NOTE] &= !*cells[NOTE].text;
    grid->is_absent[SPAN] &= !*span;
}

static void error_to_sentence(struct error *text) {
    error_set(text, "%c%s.", toupper((unsigned char)*text->message), text->message + 1);
}

static void refresh(struct viewer *viewer, void *state) {
    struct slow *slow = state;
    const struct model *model = viewer->model;
    *slow->gap.message = '\0';
    slow->has_source = turn_coverage_check_source(model, &slow->gap);
    if (!slow->has_source) {
        error_to_sentence(&slow->gap);
        return;
    }
    slow->query =
        (struct turn_query){model, timeline_range(&viewer->timeline), viewer_filter(viewer),
                            viewer_query(viewer, NULL).group_key, MAX_ROWS};
    if (!turn_coverage_is_whole(model, slow->query.range, slow->query.filter.pid, &slow->gap))
        error_to_sentence(&slow->gap);
    slow_turns_update(&slow->turns, &slow->query);
    chart_panel_add(&viewer->panel, CHART_TURNS);
    slow->grid.is_absent[NOTE] = slow->grid.is_absent[SPAN] = true;
    array_each (turn, &slow->turns.slowest)
        add_row(viewer, &slow->grid, turn);
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct slow *slow = state;
    if (!slow->has_source) {
        grid_layout(&slow->grid, (struct rect){0});
        return;
    }
    slow->gap_area = rect_take_top(
        &area, *slow->gap.message ? pen_count_rows(slow->gap.message, area.width - 1) : 0);
    rect_take_left(&slow->gap_area, 1);
    int height = MIN(area.height * 2 / 5 + 1, MAX_CHART_HEIGHT);
    struct rect top = rect_take_top(&area, height < LEAST_CHART_HEIGHT ? 0 : height);
    int histogram_width =
        top.width >= 2 * HISTOGRAM_WIDTH ? MAX(top.width / 3, HISTOGRAM_WIDTH) : 0;
    chart_panel_layout(&viewer->panel, rect_take_left(&top, top.width - histogram_width), 1, 1);
    slow->histogram = top;
    size_t groups = slow->turns.groups.count;
    slow->groups = rect_take_top(&area, groups ? (int)MIN(groups + 1, (size_t)area.height / 2) : 0);
    slow->stack = rect_take_bottom(&area, area.height > 3 * STACK_ROWS ? STACK_ROWS : 0);
    rect_take_left(&slow->stack, 1);
    grid_layout(&slow->grid, area);
}

static const char *why_nothing(const struct viewer *viewer, const struct slow *slow) {
    if (slow->turns.slowest.count)
        return "No turn passes the filter. Esc takes it off.";
    if (slow->turns.histogram.count || slow->turns.histogram.max_ns || *slow->gap.message)
        return slow_turns_why_none(&slow->turns, &slow->query);
    return "No turn in this range; a shows all time. A turn is the work between two waits for "
           "work, as in an event loop or a pool.";
}

static void draw_selected(const struct viewer *viewer, const struct turn *turn, struct rect area) {
    struct buffer what = {0}, stack = {0};
    struct pen first = pen_at(area, 0), second = pen_at(area, 1);
    turn_describe(viewer->model, turn, &what);
    turn_describe_stack(viewer->model, turn->stack, viewer_stack_form(viewer), STACK_CALLERS,
                        &stack);
    pen_format(&first, STYLE_FAINT, "%s: ", turn_thread_text(viewer->model, turn).message);
    pen_text(&first, STYLE_STRONG, buffer_text(&what));
    pen_text(&second, STYLE_PLAIN, buffer_text(&stack));
    array_free(&what);
    array_free(&stack);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct slow *slow = state;
    const struct turn *turn = selected_turn(slow);
    if (!slow->has_source) {
        pen_placeholder(viewer->body, slow->gap.message);
        return;
    }
    pen_wrap(slow->gap_area, STYLE_WARNING, slow->gap.message);
    turn_figures_draw_histogram(&slow->turns, slow->histogram);
    turn_figures_draw_groups(&slow->turns, slow->groups);
    if (turn)
        draw_selected(viewer, turn, slow->stack);
    else
        pen_placeholder(slow->grid.area, why_nothing(viewer, slow));
}

static struct query shown_query(const struct viewer *viewer, const void *state) {
    return viewer_query(viewer, viewer_profile(viewer, "wall"));
}

static void enter(struct viewer *viewer, void *state) {
    const struct turn *turn = selected_turn(state);
    if (!turn)
        return;
    viewer->turn = *turn;
    viewer_jump(viewer, VIEW_TURN);
}

const struct view slow_view = {
    .title = "Slow",
    .key = '$',
    .fixed_type = "wall",
    .enter_hint = "this turn",
    .hints = {ACTION_ENTER, ACTION_AGAINST_ORDINARY, ACTION_ALL_TIME, ACTION_SLOWER_THAN,
              ACTION_GROUP, ACTION_NEXT_PEAK, ACTION_SEARCH, ACTION_SORT_LEFT, ACTION_TAG,
              ACTION_EARLIER, ACTION_RESET},
    .filter_prompt = "Filter: ",
    VIEW_STATE(struct slow, {columns, COLUMN_COUNT, TOOK, "nanoseconds"}),
    .has_table = true,
    .close = close_view,
    .has_tab = has_tab,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .enter = enter,
    .query = shown_query,
};
