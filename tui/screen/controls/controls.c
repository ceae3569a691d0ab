#include "tui/screen/controls/controls.h"

#include "tui/screen/controls/handlers.h"
#include "tui/screen/state/choices.h"

#include <curses.h>

/* Returns false where the key is no view's. */
static bool show_tab(struct viewer *viewer, int key) {
    for (enum view_id id = 0; id < VIEW_COUNT; id++)
        if (viewer->views[id]->key == key) {
            viewer_set(viewer, CHOICE_JUMP, false);
            viewer_show(viewer, id);
            return true;
        }
    return false;
}

static void next_view(struct viewer *viewer, enum action action) {
    enum view_id id = viewer_view(viewer)->key ? viewer->view : VIEW_COUNT - 1;
    do
        id = (id + (action == ACTION_NEXT_VIEW ? 1 : VIEW_COUNT - 1)) % VIEW_COUNT;
    while (!viewer_has_tab(viewer, id));
    show_tab(viewer, viewer->views[id]->key);
}

static void toggle_page(struct viewer *viewer, enum action action) {
    enum view_id page = action == ACTION_HELP    ? VIEW_HELP
                        : action == ACTION_TYPES ? VIEW_TYPES
                                                 : VIEW_STATUS;
    if (viewer->view != page)
        viewer_jump(viewer, page);
    else
        while (viewer->view == page && viewer_has(viewer, CHOICE_JUMP))
            choices_undo(viewer);
}

static void go_back(struct viewer *viewer, enum action action) {
    if (!choices_undo(viewer) && !viewer_view(viewer)->key)
        viewer_show(viewer, VIEW_OVERVIEW);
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
        prompt_ask(&viewer->prompt, &kind, "The command is still running. End it and quit?");
    else
        viewer->wants_to_quit = true;
}

static void follow(struct viewer *viewer, enum action action) {
    viewer_follow(viewer, viewer_selected_function(viewer), action);
}

static bool has_fixed_type(struct viewer *viewer) {
    const char *fixed_type = viewer_view(viewer)->fixed_type;
    if (fixed_type)
        viewer_say(viewer, STYLE_PLAIN,
                   "Functions (3) and Flame (4) show the other profile types.");
    return fixed_type || !viewer->profile;
}

static void add_choice(struct buffer *list, const char *name, bool is_chosen) {
    buffer_format(list, is_chosen ? " [%s]" : " %s", name);
}

static void next_type(struct viewer *viewer, enum action action) {
    const struct catalog *catalog = &viewer->model->catalog;
    if (has_fixed_type(viewer))
        return;
    size_t count = catalog->profiles.count,
           at = (size_t)(viewer->profile - catalog->profiles.items);
    at = (at + (action == ACTION_NEXT_TYPE ? 1 : count - 1)) % count;
    viewer_choose_profile(viewer, &catalog->profiles.items[at]);
    struct buffer list = {0};
    array_each (profile, &catalog->profiles)
        add_choice(&list, model_text(viewer->model, profile->name), profile == viewer->profile);
    viewer_say(viewer, STYLE_PLAIN, "Type:%s  (y lists them)", buffer_text(&list));
    array_free(&list);
}

static void next_measure(struct viewer *viewer, enum action action) {
    const struct profile *profile = viewer->profile;
    if (has_fixed_type(viewer))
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
    [ACTION_TYPES] = toggle_page,
    [ACTION_SAVE] = saving_begin,
    [ACTION_TAG] = tags_prompt,
    [ACTION_SLOWER_THAN] = slow_turns_prompt,
    [ACTION_AGAINST_ORDINARY] = slow_turns_compare,
    [ACTION_GROUP] = tags_next_grouping,
    [ACTION_REDRAW] = redraw,
    [ACTION_QUIT] = quit,
    [ACTION_BACK] = go_back,
    [ACTION_CALLS] = follow,
    [ACTION_LOCATE] = follow,
    [ACTION_NEXT_TYPE] = next_type_or_measure,
    [ACTION_PREVIOUS_TYPE] = next_type_or_measure,
    [ACTION_MEASURE] = next_measure,
};

static bool view_takes_action(struct viewer *viewer, enum action action) {
    const struct view *view = viewer_view(viewer);
    void *state = viewer->states[viewer->view];
    if (action == ACTION_ENTER && view->enter) {
        view->enter(viewer, state);
        return true;
    }
    return view->act ? view->act(viewer, state, action)
                     : view->has_table && grid_act(state, action);
}

static void perform(struct viewer *viewer, enum action action) {
    if (viewer_can_show(viewer) && view_takes_action(viewer, action))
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
    if (!key || key == KEY_RESIZE)
        return;
    *viewer->message.text = '\0';
    if (viewer->prompt.kind)
        prompt_key(&viewer->prompt, viewer, key);
    else if (!show_tab(viewer, key))
        perform(viewer, action_for_key(key));
}

static bool is_clicked(const struct button *button, const struct mouse *mouse) {
    return mouse->gesture == MOUSE_CLICK && rect_holds(button->area, mouse->x, mouse->y);
}

static int key_at(const buttons *list, const struct mouse *mouse) {
    array_each (button, list)
        if (is_clicked(button, mouse))
            return button->key;
    return 0;
}

void controls_mouse(struct viewer *viewer, const struct mouse *mouse) {
    const struct view *view = viewer_view(viewer);
    void *state = viewer->states[viewer->view];
    if (viewer->prompt.kind)
        return;
    int key = mouse->gesture == MOUSE_RIGHT_CLICK
                  ? KEY_ESCAPE
                  : is_clicked(&viewer->notices.button, mouse) ? viewer->notices.button.key
                  : key_at(&viewer->tabs, mouse) ?: key_at(&viewer->hints, mouse);
    if (key)
        controls_key(viewer, key);
    else if (!time_mouse(viewer, mouse) && viewer_can_show(viewer) &&
             (view->mouse ? view->mouse(viewer, state, mouse)
                          : view->has_table && grid_mouse(state, mouse)))
        perform(viewer, ACTION_ENTER);
}
