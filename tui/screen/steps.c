#include "tui/screen/steps.h"

#include "core/analysis/scaling.h"
#include "tui/screen/viewer.h"
#include "tui/screen/widgets/shorten.h"

enum { ZOOM_NAME_WIDTH = 28 };

static void undo_jump(struct viewer *viewer, const struct step *step) {
    viewer_show(viewer, step->view);
    viewer->function = step->function;
    if (step->profile != viewer->profile && views[step->view]->own_type) {
        viewer_choose_profile(viewer, step->profile);
        viewer->measure = step->measure;
    }
}

static void undo_cursor(struct viewer *viewer, const struct step *step) {
    timeline_release(&viewer->timeline);
    viewer->next_peak = 0;
}

static void undo_reshaping(struct viewer *viewer, const struct step *step) {
    icicle_home(&viewer->icicle);
    steps_set(viewer, STEP_ZOOM, false);
}

static void undo_grouping(struct viewer *viewer, const struct step *step) {
    viewer->grouping = GROUP_NONE;
    undo_reshaping(viewer, step);
}

static void undo_zoom(struct viewer *viewer, const struct step *step) {
    icicle_zoom_back(&viewer->icicle);
    steps_set(viewer, STEP_ZOOM, viewer->icicle.zoom.count);
}

static void undo_threshold(struct viewer *viewer, const struct step *step) {
    viewer->icicle.threshold = 0;
}

static void describe_scaling(const struct viewer *viewer, struct buffer *text) {
    struct query query = viewer_query(viewer, NULL);
    buffer_format(text, ", %s", scaling_name(scaling_choose(&query).kind));
}

static void describe_baseline(const struct viewer *viewer, struct buffer *text) {
    timeline_name_time(&viewer->timeline, MAX(viewer->baseline.from, viewer->timeline.start), text);
    buffer_add_text(text, " to ");
    timeline_name_time(&viewer->timeline, viewer->baseline.to, text);
    describe_scaling(viewer, text);
}

static void describe_base_file(const struct viewer *viewer, struct buffer *text) {
    const struct model *base = viewer->start->base;
    buffer_add_text(text, base->host.name ? model_text(base, base->host.name) : "file");
    if (steps_has(viewer, STEP_BASELINE) || !viewer_query(viewer, NULL).base.model)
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

static void describe_grouping(const struct viewer *viewer, struct buffer *text) {
    buffer_add_text(text, viewer->grouping == GROUP_THREAD ? "thread" : "process");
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

static const struct step_rule {
    const char *label;
    enum reach reach;
    bool is_model_bound;
    void (*describe)(const struct viewer *viewer, struct buffer *text);
    void (*undo)(struct viewer *viewer, const struct step *step);
} rules[STEP_KIND_COUNT] = {
    [PATTERN_FUNCTIONS] = {"search: ", WHERE_SEARCHED},
    [PATTERN_THREADS] = {"filter: ", WHERE_SEARCHED},
    [PATTERN_LOCKS] = {"filter: ", WHERE_SEARCHED},
    [PATTERN_PROCESSES] = {"filter: ", WHERE_SEARCHED},
    [PATTERN_OUTPUT] = {"filter: ", WHERE_SEARCHED},
    [PATTERN_THREAD_NAMES] = {"threads: "},
    [PATTERN_FOCUS] = {"focus: "},
    [PATTERN_HIDE] = {"hide: "},
    [STEP_JUMP] = {.is_model_bound = true, .undo = undo_jump},
    [STEP_CURSOR] = {.is_model_bound = true, .undo = undo_cursor},
    [STEP_BASELINE] = {"baseline: ", .is_model_bound = true, .describe = describe_baseline},
    [STEP_BASE_FILE] = {"baseline: ", .describe = describe_base_file},
    [STEP_THREAD] = {"thread: ", .is_model_bound = true, .describe = describe_thread},
    [STEP_PROCESS] = {"process: ", .is_model_bound = true, .describe = describe_process},
    [STEP_IDLE] = {"idle threads hidden"},
    [STEP_GROUPING] = {"by ", .describe = describe_grouping, .undo = undo_grouping},
    [STEP_NO_INLINED] = {"inlined hidden", .undo = undo_reshaping},
    [STEP_INVERTED] = {"inverted", IN_ICICLES, .undo = undo_reshaping},
    [STEP_ZOOM] = {"zoom: ", IN_ICICLES, true, describe_zoom, undo_zoom},
    [STEP_THRESHOLD] = {"threshold: ", IN_ICICLES, false, describe_threshold, undo_threshold},
    [STEP_STACK_PANE] = {NULL, IN_THREAD_TABLES, true},
};

static bool bears_on_view(const struct viewer *viewer, enum step_kind kind) {
    const struct view *view = viewer_view(viewer);
    switch (rules[kind].reach) {
    case WHERE_SEARCHED:
        return view->search_prompt && kind == step_of_pattern(view->search);
    case IN_ICICLES:
        return view->has_icicle;
    case IN_THREAD_TABLES:
        return viewer->view == VIEW_THREADS || viewer->view == VIEW_OVERVIEW;
    default:
        return true;
    }
}

bool steps_has(const struct viewer *viewer, enum step_kind kind) {
    array_each (step, &viewer->steps)
        if (step->kind == kind)
            return true;
    return false;
}

void steps_set(struct viewer *viewer, enum step_kind kind, bool is_on) {
    for (size_t i = viewer->steps.count; i--;)
        if (viewer->steps.items[i].kind == kind)
            array_remove(&viewer->steps, i, 1);
    if (is_on)
        array_push(&viewer->steps, (struct step){kind});
    /* These two change only how the same tree is laid out. */
    viewer->is_stale |= kind != STEP_ZOOM && kind != STEP_THRESHOLD;
}

bool steps_take_back(struct viewer *viewer) {
    for (size_t i = viewer->steps.count; i--;) {
        struct step step = viewer->steps.items[i];
        if (!bears_on_view(viewer, step.kind))
            continue;
        if (step.kind == STEP_JUMP)
            array_remove(&viewer->steps, i, 1);
        else if (step.kind < STEP_JUMP)
            viewer_set_pattern(viewer, (enum pattern_id)step.kind, NULL, NULL);
        else
            steps_set(viewer, step.kind, false);
        if (rules[step.kind].undo)
            rules[step.kind].undo(viewer, &step);
        return true;
    }
    return false;
}

void steps_drop_model_bound(struct viewer *viewer) {
    for (enum step_kind kind = 0; kind < STEP_KIND_COUNT; kind++)
        if (rules[kind].is_model_bound)
            steps_set(viewer, kind, false);
}

void steps_describe(const struct viewer *viewer, const struct step *step, struct buffer *text) {
    const struct step_rule *rule = &rules[step->kind];
    if (!rule->label || !bears_on_view(viewer, step->kind))
        return;
    buffer_add_text(text, rule->label);
    if (step->kind < STEP_JUMP)
        buffer_add_text(text, viewer->patterns[step->kind].text);
    else if (rule->describe)
        rule->describe(viewer, text);
}
