/* The flame graph, with the selected frame's name and values below it. */
#include "core/analysis/functions.h"
#include "tui/screen/drawing/empty_state.h"
#include "tui/screen/drawing/status_line.h"

enum { MAX_NAME_ROWS = 4 };

struct flame {
    int64_t matched;
    struct rect name;
};

static void refresh(struct viewer *viewer, void *state) {
    struct flame *flame = state;
    struct query query = viewer_query(viewer, NULL);
    viewer_select(viewer, &query);
    icicle_show(&viewer->icicle, &viewer->selection);
    const bool *matches = viewer_matches(viewer);
    flame->matched = matches ? functions_matched_total(&viewer->selection, matches) : 0;
    if (viewer->must_reveal && icicle_reveal(&viewer->icicle, viewer->function, viewer->body.width))
        viewer_set(viewer, CHOICE_ZOOM, viewer->icicle.zoom.count);
    viewer->must_reveal = false;
}

static function_id selected_function(const struct viewer *viewer, const void *state) {
    const struct icicle *icicle = &viewer->icicle;
    return icicle->boxes.count ? icicle_node(icicle, icicle->selected)->function : 0;
}

static const char *selected_name(const struct viewer *viewer) {
    function_id function = selected_function(viewer, NULL);
    return function ? selection_name(&viewer->selection, function) : "all";
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct flame *flame = state;
    struct rect graph = area;
    flame->name = rect_take_bottom(&graph, 1);
    icicle_layout(&viewer->icicle, graph, false);
    int more = MIN(pen_count_rows(selected_name(viewer), area.width - 1), MAX_NAME_ROWS) - 1;
    if (more > 0) {
        flame->name = rect_take_bottom(&graph, more);
        flame->name.height++;
        icicle_layout(&viewer->icicle, graph, false);
    }
    rect_take_left(&flame->name, 1);
}

static void draw_values(const struct viewer *viewer, const struct flame *flame) {
    const struct selection *selection = &viewer->selection;
    const struct icicle *icicle = &viewer->icicle;
    const struct tree_node *node = icicle_node(icicle, icicle->selected);
    int64_t zoomed = icicle_node(icicle, icicle->zoomed)->weight;
    int below = array_last(&icicle->boxes).level + 1 - icicle->top - icicle->area.height;
    struct pen pen = pen_at(viewer->status, 0);
    status_line_draw_share(selection, "cum", node->value, &pen);
    if (node->is_expanded && !selection->query.inverted)
        status_line_draw_share(selection, "flat", node->self, &pen);
    status_line_draw_change(selection, node->value, node->base, &pen);
    status_line_draw_match(viewer, flame->matched, &pen);
    if (icicle->hidden)
        pen_format(&pen, STYLE_FAINT, " %.1f%% hidden as tiny ", percent(icicle->hidden, zoomed));
    if (node->waiting)
        pen_format(&pen, STYLE_COOL, " %.0f%% waiting ", percent(node->waiting, node->value));
    if (below > 0)
        pen_format(&pen, STYLE_FAINT, " %d more below", below);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct flame *flame = state;
    if (!viewer->icicle.boxes.count) {
        empty_state_draw(viewer, viewer->icicle.area);
        return;
    }
    icicle_draw(&viewer->icicle, viewer_matches(viewer), true);
    pen_wrap(flame->name, STYLE_STRONG, selected_name(viewer));
    draw_values(viewer, flame);
}

/* Where no match is wide enough to be on the screen, zooms to the heaviest one. */
static void next_match(struct viewer *viewer, int direction) {
    const bool *matches = viewer_matches(viewer);
    if (!matches || icicle_select_match(&viewer->icicle, matches, direction))
        return;
    function_totals totals = {0};
    struct function_total best = {0};
    functions_total(&viewer->selection, &totals);
    array_each (total, &totals)
        if (matches[total->function] && (!best.function || total->cum > best.cum))
            best = *total;
    array_free(&totals);
    if (best.function && icicle_reveal(&viewer->icicle, best.function, viewer->body.width))
        viewer_set(viewer, CHOICE_ZOOM, viewer->icicle.zoom.count);
    else
        viewer_say(viewer, STYLE_PLAIN, "No function matches.");
}

static void enter(struct viewer *viewer, void *state) {
    icicle_zoom_in(&viewer->icicle);
    viewer_set(viewer, CHOICE_ZOOM, viewer->icicle.zoom.count);
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    if (action != ACTION_NEXT_MATCH && action != ACTION_PREVIOUS_MATCH)
        return icicle_move(&viewer->icicle, action);
    next_match(viewer, action == ACTION_NEXT_MATCH ? 1 : -1);
    return true;
}

static bool on_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct icicle *icicle = &viewer->icicle;
    size_t before = icicle->selected;
    if (mouse_scroll(mouse))
        icicle_move(icicle, mouse_scroll(mouse) < 0 ? ACTION_UP : ACTION_DOWN);
    return mouse->gesture == MOUSE_CLICK && icicle_select_at(icicle, mouse->x, mouse->y) &&
           icicle->selected == before;
}

const struct view flame_view = {
    .title = "Flame",
    .key = '4',
    .enter_hint = "zoom",
    .hints = {ACTION_ENTER, ACTION_NEXT_MATCH, ACTION_SEARCH, ACTION_TYPES, ACTION_INVERT,
              ACTION_FOLD, ACTION_CALLS, ACTION_FOCUS, ACTION_HIDE, ACTION_TAG, ACTION_GROUP,
              ACTION_ALL_TIME, ACTION_NEXT_PEAK, ACTION_EARLIER, ACTION_BASELINE, ACTION_RESET},
    .searches_functions = true,
    .has_icicle = true,
    .has_sparkline = true,
    .status_rows = 1,
    .state_size = sizeof(struct flame),
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .enter = enter,
    .act = act,
    .mouse = on_mouse,
    .function = selected_function,
};
