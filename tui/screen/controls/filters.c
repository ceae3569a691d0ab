/* The keys that search, filter and reshape the profile. */
#include "tui/screen/controls/handlers.h"

static void try_pattern(struct viewer *viewer, const char *text) {
    viewer_set_pattern(viewer, (enum pattern_id)viewer->prompt.argument, text, &(struct error){0});
}

static void drop_pattern(struct viewer *viewer) {
    try_pattern(viewer, "");
}

static bool accept_pattern(struct viewer *viewer, const char *text, struct error *error) {
    struct error problem;
    if (strlen(text) > PATTERN_MAX_BYTES)
        return fail(error, "a pattern may have at most %d bytes", PATTERN_MAX_BYTES);
    if (!viewer_set_pattern(viewer, (enum pattern_id)viewer->prompt.argument, text, &problem))
        viewer_say(viewer, STYLE_WARNING, "%s; matching it as plain text", problem.message);
    return true;
}

static void search(struct viewer *viewer, enum action action) {
    static const struct prompt_kind kind = {
        .accept = accept_pattern, .change = try_pattern, .cancel = drop_pattern};
    const struct view *view = viewer_view(viewer);
    const char *label = view->searches_functions ? "Search: " : view->filter_prompt;
    if (!label)
        return;
    prompt_open(&viewer->prompt, &kind, label, viewer->patterns[viewer_search(viewer)].text);
    viewer->prompt.argument = (int)viewer_search(viewer);
}

/* A pattern that matches just this name, or just its start where it is too long. */
static void quote_name(const char *name, struct buffer *pattern) {
    buffer_add_text(pattern, "^");
    for (; *name && (pattern->count + 8 < PATTERN_MAX_BYTES || (*name & 0xc0) == 0x80); name++) {
        if (strchr(".[()*+?{|^$\\", *name))
            buffer_add_text(pattern, "\\");
        buffer_add(pattern, name, 1);
    }
    if (!*name)
        buffer_add_text(pattern, "$");
}

static void mark_everywhere(struct viewer *viewer, enum action action) {
    struct buffer pattern = {0};
    function_id function = viewer_selected_function(viewer);
    if (!function)
        return;
    quote_name(selection_name(&viewer->selection, function), &pattern);
    viewer_set_pattern(viewer, PATTERN_FUNCTIONS, pattern.items, &(struct error){0});
    array_free(&pattern);
}

static void filter_stacks(struct viewer *viewer, enum action action) {
    static const struct prompt_kind kind = {
        .note = "A regular expression for any function of a stack; empty takes the filter off",
        .accept = accept_pattern};
    enum pattern_id id = action == ACTION_FOCUS ? PATTERN_FOCUS : PATTERN_HIDE;
    function_id function = viewer_selected_function(viewer);
    struct buffer suggestion = {0};
    buffer_add_text(&suggestion, viewer->patterns[id].text);
    if (function && (id == PATTERN_HIDE || !suggestion.count)) {
        buffer_add_text(&suggestion, suggestion.count ? "|" : "");
        quote_name(selection_name(&viewer->selection, function), &suggestion);
    }
    prompt_open(&viewer->prompt, &kind,
                action == ACTION_FOCUS ? "Focus on: " : "Hide: ", suggestion.items);
    viewer->prompt.argument = (int)id;
    array_free(&suggestion);
}

static void toggle_idle(struct viewer *viewer, enum action action) {
    if (model_has_host(viewer->model))
        viewer_set(viewer, CHOICE_IDLE, !viewer_has(viewer, CHOICE_IDLE));
}

static void reshape(struct viewer *viewer, enum action action) {
    enum choice_kind kind = action == ACTION_INVERT        ? CHOICE_INVERTED
                            : action == ACTION_FOLD        ? CHOICE_FOLDED
                            : action == ACTION_INTERPRETER ? CHOICE_INTERPRETER
                                                           : CHOICE_NO_INLINED;
    if (action == ACTION_INVERT && !viewer_view(viewer)->has_icicle)
        return;
    viewer_drop_zoom(viewer);
    viewer_set(viewer, kind, !viewer_has(viewer, kind));
}

static void raise_threshold(struct viewer *viewer, enum action action) {
    static const double thresholds[] = {1, 2, 5, 10};
    double next = 0;
    if (!viewer_view(viewer)->has_icicle)
        return;
    for (size_t i = COUNT_OF(thresholds); i-- && thresholds[i] > viewer->icicle.threshold;)
        next = thresholds[i];
    viewer->icicle.threshold = next;
    viewer_set(viewer, CHOICE_THRESHOLD, next > 0);
}

action_handler *const filter_handlers[ACTION_COUNT] = {
    [ACTION_SEARCH] = search,       [ACTION_EVERYWHERE] = mark_everywhere,
    [ACTION_FOCUS] = filter_stacks, [ACTION_HIDE] = filter_stacks,
    [ACTION_IDLE] = toggle_idle,    [ACTION_INLINED] = reshape,
    [ACTION_FOLD] = reshape,        [ACTION_INTERPRETER] = reshape,
    [ACTION_INVERT] = reshape,      [ACTION_THRESHOLD] = raise_threshold,
};
