#include "tui/screen/state/startup.h"

#include "core/analysis/dataset.h"
#include "core/analysis/scaling.h"
#include "tui/screen/state/choices.h"

#include <stdio.h>

static void adopt_model(struct viewer *viewer) {
    viewer->model = viewer->source->model;
    viewer->generation = viewer->source->generation;
    viewer->is_stale = true;
    timeline_init(&viewer->timeline, viewer->model, viewer->source->state == SOURCE_LIVE);
    selection_init(&viewer->selection);
    viewer->notices = (struct notice_rows){0};
    viewer->next_warmup = 0;
    viewer->warmup_due = 0;
    for (enum view_id id = 0; id < VIEW_COUNT; id++) {
        const struct view *view = viewer->views[id];
        viewer->states[id] = memory_zeroed(1, MAX(view->state_size, 1));
        if (view->initial_state)
            memcpy(viewer->states[id], view->initial_state, view->state_size);
    }
}

/* Must not look into the model, which may be gone. */
static void forget_model(struct viewer *viewer) {
    for (enum view_id id = 0; id < VIEW_COUNT; id++) {
        if (viewer->views[id]->close)
            viewer->views[id]->close(viewer->states[id]);
        if (viewer->views[id]->has_table)
            grid_free(viewer->states[id]);
        free(viewer->states[id]);
    }
    selection_free(&viewer->selection);
    icicle_reset_view(&viewer->icicle);
    viewer->icicle.boxes.count = viewer->matches.count = 0;
    findings_free(&viewer->findings);
    viewer->function = 0;
    viewer->turn = (struct turn){0};
    viewer->has_several_processes = false;
}

static bool apply_tags(struct viewer *viewer, const struct screen_start *start,
                       struct error *error) {
    struct error warning;
    bool is_sound = !start->group_key || tag_key_check(viewer->model, start->group_key, &warning);
    for (size_t i = 0; i < start->tags->count; i++) {
        const struct tag_condition *condition = &start->tags->conditions[i];
        char text[sizeof condition->key + sizeof condition->pattern.text];
        snprintf(text, sizeof text, "%s=%s", condition->key, condition->pattern.text);
        if (!viewer_add_tag(viewer, text, error))
            return false;
        is_sound = is_sound && tag_key_check(viewer->model, condition->key, &warning);
    }
    /* A command that was just launched has no samples yet, and so no keys. */
    if (!is_sound && !viewer->source->has_command)
        viewer_say(viewer, STYLE_WARNING, "%s", warning.message);
    return true;
}

/* "--from -5m" alone follows a running program, as --last does. */
static int64_t recent_ms(const struct screen_start *start) {
    const struct time_range *range = &start->range;
    return range->from.kind == MOMENT_BEFORE_END && !range->to.kind ? range->from.ms
                                                                    : start->last_ms;
}

bool screen_start_needs_no_history(const struct screen_start *start, struct error *error) {
    return !time_range_is_set(&start->range) || recent_ms(start) ||
           fail(error, "this program has no history yet to take --from and --to of; leave them "
                       "out, and choose a range on the charts");
}

static bool apply_range(struct viewer *viewer, const struct screen_start *start,
                        struct error *error) {
    const struct source *source = viewer->source;
    struct range range;
    struct error note;
    if (source->has_command || source->is_attached)
        return screen_start_needs_no_history(start, error);
    if (!time_range_is_set(&start->range) || (recent_ms(start) && source->state == SOURCE_LIVE))
        return true;
    if (!time_range_resolve(&start->range, viewer->model, &range, &note, error))
        return false;
    timeline_select(&viewer->timeline, range, false);
    viewer_set(viewer, CHOICE_CURSOR, viewer->timeline.has_cursor);
    if (*note.message)
        viewer_say(viewer, STYLE_WARNING, "%s", note.message);
    return true;
}

static bool apply_start(struct viewer *viewer, const struct screen_start *start,
                        struct error *error) {
    struct dataset dataset, base;
    if (!dataset_choose(&dataset, viewer->model, start->type, start->sample_index, error) ||
        (start->base && !(dataset_match(&base, start->base, &dataset, error) &&
                          scaling_check(start->scale, &dataset, &base, error))))
        return false;
    if (!slower_than_check(&start->tags->slower_than, viewer->model, dataset.profile, error))
        return fail(error, "--slower-than: %s", error->message);
    viewer_set_slower_than(viewer, start->tags->slower_than);
    viewer_choose_profile(viewer, dataset.profile);
    viewer->measure = dataset.measure;
    if (start->last_ms || (recent_ms(start) && viewer->source->state != SOURCE_FILE)) {
        viewer->timeline.window = recent_ms(start);
        viewer->timeline.shows_all = false;
    } else if (start->base && viewer->source->has_command && scaling_whole_runs(&base)) {
        viewer->timeline.shows_all = true;
    }
    viewer->process =
        (struct task){.pid = viewer->source->pid, .process = source_program_name(viewer->source)};
    viewer_set(viewer, CHOICE_PROCESS, viewer->process.pid);
    viewer_set(viewer, CHOICE_BASE_FILE, start->base);
    viewer_set(viewer, CHOICE_NO_INLINED, start->hides_inlined);
    viewer_set(viewer, CHOICE_FOLDED, start->folds_runtime);
    viewer_set(viewer, CHOICE_INTERPRETER, start->shows_interpreter);
    viewer_group_by(viewer, start->group_key ?: "");
    return apply_range(viewer, start, error) && apply_tags(viewer, start, error) &&
           viewer_set_pattern(viewer, PATTERN_THREAD_NAMES, start->thread_pattern, error) &&
           viewer_set_pattern(viewer, PATTERN_FOCUS, start->focus, error) &&
           viewer_set_pattern(viewer, PATTERN_HIDE, start->hide, error);
}

bool viewer_open(struct viewer *viewer, const struct view *const *views, struct source *source,
                 const struct screen_start *start, struct error *error) {
    *viewer = (struct viewer){
        .source = source, .views = views, .base = start->base, .scale = start->scale};
    adopt_model(viewer);
    viewer_show(viewer, model_has_host(viewer->model) ? VIEW_OVERVIEW : VIEW_FLAME);
    return apply_start(viewer, start, error);
}

void viewer_close(struct viewer *viewer) {
    forget_model(viewer);
    for (enum pattern_id id = 0; id < PATTERN_COUNT; id++)
        pattern_clear(&viewer->patterns[id]);
    tag_filter_clear(&viewer->tags);
    icicle_free(&viewer->icicle);
    chart_panel_free(&viewer->panel);
    array_free(&viewer->choices);
    array_free(&viewer->matches);
    array_free(&viewer->deadlock);
    array_free(&viewer->tabs);
    array_free(&viewer->hints);
}

void viewer_reconnect(struct viewer *viewer) {
    struct timeline before = viewer->timeline;
    size_t measure = viewer->measure;
    forget_model(viewer);
    choices_drop_model_bound(viewer);
    adopt_model(viewer);
    viewer->timeline.window = before.window;
    viewer->timeline.shows_all = before.shows_all && before.is_growing;
    viewer_choose_profile(viewer, viewer_profile(viewer, viewer->type));
    if (viewer->profile && measure < viewer->profile->measure_count)
        viewer->measure = measure;
    if (viewer->view == VIEW_CALLS)
        viewer_show(viewer, VIEW_FUNCTIONS);
    if (viewer->view == VIEW_TURN)
        viewer_show(viewer, VIEW_SLOW);
    viewer->prompt.kind = NULL;
    viewer_say(viewer, STYLE_GOOD, "Reconnected: the program was started again.");
}
