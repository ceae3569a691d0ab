#include "tui/screen/controls.h"

#include "tui/screen/saving.h"

#include <curses.h>

static void show_numbered(struct viewer *viewer, enum view_id view) {
    steps_set(viewer, STEP_JUMP, false);
    viewer_show(viewer, view);
}

static void next_view(struct viewer *viewer, enum action action) {
    size_t count = viewer->tabs.count, at = 0;
    for (size_t i = 0; i < count; i++)
        if (viewer->tabs.items[i].key == '1' + (int)viewer->view)
            at = (i + (action == ACTION_NEXT_VIEW ? 1 : count - 1)) % count;
    show_numbered(viewer, (enum view_id)(viewer->tabs.items[at].key - '1'));
}

static void toggle_page(struct viewer *viewer, enum action action) {
    enum view_id page = action == ACTION_HELP ? VIEW_HELP : VIEW_STATUS;
    if (viewer->view != page)
        viewer_jump(viewer, page);
    else
        while (viewer->view == page && steps_has(viewer, STEP_JUMP))
            steps_take_back(viewer);
}

static void go_back(struct viewer *viewer, enum action action) {
    if (!steps_take_back(viewer) && viewer->view >= VIEW_NUMBERED_COUNT)
        viewer_show(viewer, VIEW_OVERVIEW);
}

static void save(struct viewer *viewer, enum action action) {
    saving_begin(viewer);
}

static void redraw(struct viewer *viewer, enum action action) {
    clearok(curscr, true);
}

static bool accept_quit(struct viewer *viewer, const char *text, struct error *error) {
    return viewer->wants_to_quit = true;
}

static void quit(struct viewer *viewer, enum action action) {
    static const struct prompt_kind kind = {.accept = accept_quit};
    if (viewer->source->command_is_running)
        prompt_ask(viewer, &kind, "The command is still running. End it and quit?");
    else
        viewer->wants_to_quit = true;
}

function_id controls_function(const struct viewer *viewer) {
    const struct view *view = viewer_view(viewer);
    return view->function && viewer_can_show(viewer)
               ? view->function(viewer, viewer->states[viewer->view])
               : 0;
}

void controls_follow(struct viewer *viewer, function_id function, enum action action) {
    if (!function) {
        viewer_say(viewer, STYLE_PLAIN, "Select a function first, in Functions (3) or Flame (4).");
        return;
    }
    viewer_jump(viewer, action == ACTION_CALLS ? VIEW_CALLS : VIEW_FLAME);
    viewer->function = function;
    viewer->must_reveal = action != ACTION_CALLS;
}

static void follow(struct viewer *viewer, enum action action) {
    controls_follow(viewer, controls_function(viewer), action);
}

static bool has_own_type(struct viewer *viewer) {
    const struct view *view = viewer_view(viewer);
    if (view->own_type)
        viewer_say(viewer, STYLE_PLAIN,
                   "Functions (3) and Flame (4) show the other profile types.");
    return view->own_type || !viewer->profile;
}

static void add_choice(struct buffer *list, const char *name, bool is_chosen) {
    buffer_format(list, is_chosen ? " [%s]" : " %s", name);
}

static void next_type(struct viewer *viewer, enum action action) {
    const struct catalog *catalog = &viewer->model->catalog;
    if (has_own_type(viewer))
        return;
    size_t count = catalog->profiles.count,
           at = (size_t)(viewer->profile - catalog->profiles.items);
    at = (at + (action == ACTION_NEXT_TYPE ? 1 : count - 1)) % count;
    viewer_choose_profile(viewer, &catalog->profiles.items[at]);
    struct buffer list = {0};
    array_each (profile, &catalog->profiles)
        add_choice(&list, model_text(viewer->model, profile->name), profile == viewer->profile);
    viewer_say(viewer, STYLE_PLAIN, "Type:%s", buffer_text(&list));
    array_free(&list);
}

static void next_measure(struct viewer *viewer, enum action action) {
    const struct profile *profile = viewer->profile;
    if (has_own_type(viewer))
        return;
    viewer->measure = (viewer->measure + 1) % profile->measure_count;
    viewer->is_stale = true;
    struct buffer list = {0};
    for (size_t i = 0; i < profile->measure_count; i++)
        add_choice(&list, model_text(viewer->model, profile->measures[i].name),
                   i == viewer->measure);
    viewer_say(viewer, STYLE_PLAIN, "Sample index:%s", buffer_text(&list));
    array_free(&list);
}

/* A file from another tool has no types to go through, but may have several measures. */
static void next_type_or_measure(struct viewer *viewer, enum action action) {
    (viewer->model->catalog.profiles.count > 1 ? next_type : next_measure)(viewer, action);
}

static action_handler *const general_handlers[ACTION_COUNT] = {
    [ACTION_NEXT_VIEW] = next_view,
    [ACTION_PREVIOUS_VIEW] = next_view,
    [ACTION_STATUS] = toggle_page,
    [ACTION_HELP] = toggle_page,
    [ACTION_SAVE] = save,
    [ACTION_REDRAW] = redraw,
    [ACTION_QUIT] = quit,
    [ACTION_BACK] = go_back,
    [ACTION_CALLS] = follow,
    [ACTION_LOCATE] = follow,
    [ACTION_NEXT_TYPE] = next_type_or_measure,
    [ACTION_PREVIOUS_TYPE] = next_type_or_measure,
    [ACTION_MEASURE] = next_measure,
};

static void perform(struct viewer *viewer, enum action action) {
    const struct view *view = viewer_view(viewer);
    if (view->act && viewer_can_show(viewer) &&
        view->act(viewer, viewer->states[viewer->view], action))
        return;
    action_handler *handler = general_handlers[action] ?: filter_handlers[action];
    if (handler)
        handler(viewer, action);
    else if (time_handlers[action] && model_has_timeline(viewer->model))
        time_handlers[action](viewer, action);
    else if (time_handlers[action] && action != ACTION_LEFT && action != ACTION_RIGHT)
        viewer_say(viewer, STYLE_PLAIN, "This file has no timeline: all of it is shown.");
}

void controls_key(struct viewer *viewer, int key) {
    enum action action = action_for_key(key);
    if (!key || key == KEY_RESIZE)
        return;
    *viewer->message.text = '\0';
    if (viewer->prompt.kind)
        prompt_key(viewer, key);
    else if (action == ACTION_VIEW)
        show_numbered(viewer, (enum view_id)(key - '1'));
    else
        perform(viewer, action);
}

static int key_at(const buttons *list, const struct mouse *mouse) {
    array_each (button, list)
        if (mouse->gesture == MOUSE_CLICK && rect_holds(button->area, mouse->x, mouse->y))
            return button->key;
    return 0;
}

void controls_point(struct viewer *viewer, const struct mouse *mouse) {
    const struct view *view = viewer_view(viewer);
    if (viewer->prompt.kind)
        return;
    int key = mouse->gesture == MOUSE_RIGHT_CLICK
                  ? KEY_ESCAPE
                  : key_at(&viewer->tabs, mouse) ?: key_at(&viewer->hints, mouse);
    if (key)
        controls_key(viewer, key);
    else if (!panel_point(viewer, mouse) && viewer_can_show(viewer) &&
             view_point(view, viewer, viewer->states[viewer->view], mouse))
        perform(viewer, ACTION_ENTER);
}
