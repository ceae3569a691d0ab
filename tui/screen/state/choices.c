#include "tui/screen/state/choices.h"

#include "core/analysis/scaling.h"
#include "tui/screen/terminal/shorten.h"

enum { ZOOM_NAME_WIDTH = 28 };

static void undo_jump(struct viewer *viewer, const struct choice *choice) {
    viewer_show(viewer, choice->view);
    viewer->function = choice->function;
    if (choice->profile != viewer->profile && viewer->views[choice->view]->fixed_type) {
        viewer_choose_profile(viewer, choice->profile);
        viewer->measure = choice->measure;
    }
}

static void undo_cursor(struct viewer *viewer, const struct choice *choice) {
    timeline_drop_cursor(&viewer->timeline);
    viewer->panel.next_peak = 0;
}

static void undo_reshaping(struct viewer *viewer, const struct choice *choice) {
    viewer_drop_zoom(viewer);
}

static void undo_tag(struct viewer *viewer, const struct choice *choice) {
    tag_filter_remove(&viewer->tags, choice->condition);
    viewer->is_stale = true;
}

static void undo_slower_than(struct viewer *viewer, const struct choice *choice) {
    viewer_set_slower_than(viewer, (struct slower_than){0});
}

static void undo_zoom(struct viewer *viewer, const struct choice *choice) {
    icicle_zoom_back(&viewer->icicle);
    viewer_set(viewer, CHOICE_ZOOM, viewer->icicle.zoom.count);
}

static void undo_threshold(struct viewer *viewer, const struct choice *choice) {
    viewer->icicle.threshold = 0;
}

static void describe_scaling(const struct viewer *viewer, struct buffer *text) {
    struct query query = viewer_query(viewer, NULL);
    buffer_format(text, ", %s", scaling_name(scaling_choose(&query).kind));
}

static void describe_baseline(const struct viewer *viewer, struct buffer *text) {
    struct range range = {MAX(viewer->baseline.from, viewer->timeline.start), viewer->baseline.to};
    timeline_name_range(&viewer->timeline, range, text);
    describe_scaling(viewer, text);
}

static void describe_base_file(const struct viewer *viewer, struct buffer *text) {
    const struct model *base = viewer->base;
    buffer_add_text(text, base->host.name ? model_text(base, base->host.name) : "file");
    if (viewer_has(viewer, CHOICE_BASELINE) || !viewer_query(viewer, NULL).base.model)
        buffer_add_text(text, " (not in use)");
    else
        describe_scaling(viewer, text);
}

static void describe_thread(const struct viewer *viewer, struct buffer *text) {
    buffer_add_text(text, model_text(viewer->model, viewer->thread.thread));
    if (viewer->thread.tid)
        buffer_format(text, " %d", viewer->thread.tid);
}

static void describe_process(const struct viewer *viewer, struct buffer *text) {
    buffer_format(text, "%s %d", model_text(viewer->model, viewer->process.process),
                  viewer->process.pid);
}

static void describe_slower_than(const struct viewer *viewer, struct buffer *text) {
    buffer_add_text(text, slower_than_describe(&viewer->tags.slower_than).message);
}

static void describe_grouping(const struct viewer *viewer, struct buffer *text) {
    buffer_add_text(text, viewer->group_key);
}

static void describe_zoom(const struct viewer *viewer, struct buffer *text) {
    char name[NAME_MAX_BYTES + 1];
    shorten_name(name, sizeof name,
                 selection_name(&viewer->selection, array_last(&viewer->icicle.zoom)),
                 ZOOM_NAME_WIDTH);
    buffer_add(text, name, pen_fit(name, ZOOM_NAME_WIDTH));
}

static void describe_threshold(const struct viewer *viewer, struct buffer *text) {
    buffer_format(text, "%g%%", viewer->icicle.threshold);
}

enum reach { EVERYWHERE, WHERE_SEARCHED, IN_ICICLES, IN_THREAD_TABLES };

static const struct choice_rule {
    const char *label;
    enum reach reach;
    bool is_model_bound;
    void (*describe)(const struct viewer *viewer, struct buffer *text);
    void (*undo)(struct viewer *viewer, const struct choice *choice);
} rules[CHOICE_KIND_COUNT] = {
    [PATTERN_FUNCTIONS] = {"search: ", WHERE_SEARCHED},
    [PATTERN_FIRST_ROW_FILTER... PATTERN_COUNT - 1] = {"filter: ", WHERE_SEARCHED},
    [PATTERN_THREAD_NAMES] = {"threads: "},
    [PATTERN_FOCUS] = {"focus: "},
    [PATTERN_HIDE] = {"hide: "},
    [CHOICE_JUMP] = {.is_model_bound = true, .undo = undo_jump},
    [CHOICE_CURSOR] = {.is_model_bound = true, .undo = undo_cursor},
    [CHOICE_BASELINE] = {"baseline: ", .is_model_bound = true, .describe = describe_baseline},
    [CHOICE_BASE_FILE] = {"baseline: ", .describe = describe_base_file},
    [CHOICE_THREAD] = {"thread: ", .is_model_bound = true, .describe = describe_thread},
    [CHOICE_PROCESS] = {"process: ", .is_model_bound = true, .describe = describe_process},
    [CHOICE_TAG] = {"tag: ", .undo = undo_tag},
    [CHOICE_SLOWER_THAN] = {"turns of ", .describe = describe_slower_than,
                            .undo = undo_slower_than},
    [CHOICE_ORDINARY] = {"against the ordinary turns"},
    [CHOICE_IDLE] = {"idle threads hidden"},
    [CHOICE_GROUPING] = {"by ", .describe = describe_grouping, .undo = undo_reshaping},
    [CHOICE_NO_INLINED] = {"inlined hidden", .undo = undo_reshaping},
    [CHOICE_FOLDED] = {"runtime folded", .undo = undo_reshaping},
    [CHOICE_INTERPRETER] = {"interpreter shown", .undo = undo_reshaping},
    [CHOICE_INVERTED] = {"inverted", IN_ICICLES, .undo = undo_reshaping},
    [CHOICE_ZOOM] = {"zoom: ", IN_ICICLES, true, describe_zoom, undo_zoom},
    [CHOICE_THRESHOLD] = {"threshold: ", IN_ICICLES, false, describe_threshold, undo_threshold},
    [CHOICE_STACK_PANE] = {NULL, IN_THREAD_TABLES, true},
};

static bool applies_to_view(const struct viewer *viewer, enum choice_kind kind) {
    switch (rules[kind].reach) {
    case WHERE_SEARCHED:
        return (int)kind == (int)viewer_search(viewer);
    case IN_ICICLES:
        return viewer_view(viewer)->has_icicle;
    case IN_THREAD_TABLES:
        return viewer->view == VIEW_THREADS || viewer->view == VIEW_OVERVIEW;
    default:
        return true;
    }
}

bool choices_undo(struct viewer *viewer) {
    for (size_t i = viewer->choices.count; i--;) {
        struct choice choice = viewer->choices.items[i];
        if (!applies_to_view(viewer, choice.kind))
            continue;
        if (choice.kind == CHOICE_JUMP || choice.kind == CHOICE_TAG)
            array_remove(&viewer->choices, i, 1);
        else if (choice.kind < CHOICE_JUMP)
            viewer_set_pattern(viewer, (enum pattern_id)choice.kind, NULL, NULL);
        else
            viewer_set(viewer, choice.kind, false);
        if (rules[choice.kind].undo)
            rules[choice.kind].undo(viewer, &choice);
        if (!choice.came_with_jump)
            return true;
    }
    return false;
}

void choices_drop_model_bound(struct viewer *viewer) {
    array_each (choice, &viewer->choices)
        choice->came_with_jump = false;
    for (enum choice_kind kind = 0; kind < CHOICE_KIND_COUNT; kind++)
        if (rules[kind].is_model_bound)
            viewer_set(viewer, kind, false);
}

void choices_describe(const struct viewer *viewer, const struct choice *choice,
                      struct buffer *text) {
    const struct choice_rule *rule = &rules[choice->kind];
    if (!rule->label || !applies_to_view(viewer, choice->kind))
        return;
    buffer_add_text(text, rule->label);
    if (choice->kind < CHOICE_JUMP)
        buffer_add_text(text, viewer->patterns[choice->kind].text);
    else if (choice->kind == CHOICE_TAG)
        buffer_format(text, "%s=%s", viewer->tags.conditions[choice->condition].key,
                      viewer->tags.conditions[choice->condition].pattern.text);
    else if (rule->describe)
        rule->describe(viewer, text);
}
