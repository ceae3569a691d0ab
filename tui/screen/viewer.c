#include "tui/screen/viewer.h"

#include "core/analysis/dataset.h"
#include "core/analysis/scaling.h"
#include "core/base/clock.h"

#include <stdarg.h>
#include <stdio.h>

/* A message covers the footer, so a mere remark goes soon. */
enum { REMARK_SECONDS = 4, RESULT_SECONDS = 15 };

void viewer_say(struct viewer *viewer, enum style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(viewer->message.text, sizeof viewer->message.text, format, arguments);
    va_end(arguments);
    viewer->message.style = style;
    viewer->message.expires =
        clock_now() + (style == STYLE_PLAIN ? REMARK_SECONDS : RESULT_SECONDS) * SECOND;
}

void viewer_choose_profile(struct viewer *viewer, const struct profile *profile) {
    viewer->profile = profile;
    viewer->measure = profile ? profile->default_measure : 0;
    if (profile)
        snprintf(viewer->type, sizeof viewer->type, "%s", model_text(viewer->model, profile->name));
    viewer->is_stale = true;
}

void viewer_choose_type(struct viewer *viewer, const char *type) {
    const struct profile *profile = viewer_profile(viewer, type);
    if (profile && profile != viewer->profile)
        viewer_choose_profile(viewer, profile);
}

bool viewer_set_pattern(struct viewer *viewer, enum pattern_id id, const char *text,
                        struct error *error) {
    pattern_clear(&viewer->patterns[id]);
    steps_set(viewer, step_of_pattern(id), text && *text);
    if (id == PATTERN_FUNCTIONS)
        viewer->marks.count = 0;
    return !text || !*text || pattern_set(&viewer->patterns[id], text, error);
}

void viewer_show(struct viewer *viewer, enum view_id view) {
    viewer->view = view;
    viewer->is_stale = true;
    viewer->panel.chosen = viewer->panel.first = viewer->next_peak = 0;
}

void viewer_jump(struct viewer *viewer, enum view_id view) {
    array_push(&viewer->steps, (struct step){STEP_JUMP, viewer->view, viewer->function,
                                             viewer->profile, viewer->measure});
    viewer_show(viewer, view);
}

static void adopt_model(struct viewer *viewer) {
    viewer->model = viewer->source->model;
    viewer->generation = viewer->source->generation;
    viewer->is_stale = true;
    timeline_init(&viewer->timeline, &viewer->model->history, viewer->source->state == SOURCE_LIVE);
    selection_init(&viewer->selection);
    viewer->foresight = (struct foresight){0};
    for (enum view_id id = 0; id < VIEW_COUNT; id++)
        viewer->states[id] = view_open(views[id]);
}

/* Must not look into the model, which may be gone. */
static void forget_model(struct viewer *viewer) {
    for (enum view_id id = 0; id < VIEW_COUNT; id++)
        view_close(views[id], viewer->states[id]);
    selection_free(&viewer->selection);
    icicle_home(&viewer->icicle);
    viewer->icicle.boxes.count = viewer->marks.count = 0;
    viewer->function = 0;
    viewer->has_several_processes = false;
}

static bool apply_start(struct viewer *viewer, struct error *error) {
    const struct screen_start *start = viewer->start;
    struct dataset dataset, base;
    if (!dataset_choose(&dataset, viewer->model, start->type, start->sample_index, error) ||
        (start->base && !dataset_match(&base, start->base, &dataset, error)))
        return false;
    viewer_choose_profile(viewer, dataset.profile);
    viewer->measure = dataset.measure;
    viewer->grouping = start->grouping;
    if (start->last_ms) {
        viewer->timeline.window = start->last_ms;
        viewer->timeline.shows_all = false;
    } else if (start->base && viewer->source->has_command && scaling_whole_runs(&base)) {
        viewer->timeline.shows_all = true;
    }
    viewer->process =
        (struct task){.pid = viewer->source->pid, .process = source_program_name(viewer->source)};
    steps_set(viewer, STEP_PROCESS, viewer->process.pid);
    steps_set(viewer, STEP_BASE_FILE, start->base);
    steps_set(viewer, STEP_NO_INLINED, start->hides_inlined);
    steps_set(viewer, STEP_GROUPING, start->grouping != GROUP_NONE);
    return viewer_set_pattern(viewer, PATTERN_THREAD_NAMES, start->thread_pattern, error) &&
           viewer_set_pattern(viewer, PATTERN_FOCUS, start->focus, error) &&
           viewer_set_pattern(viewer, PATTERN_HIDE, start->hide, error);
}

bool viewer_open(struct viewer *viewer, struct source *source, const struct screen_start *start,
                 struct error *error) {
    *viewer = (struct viewer){.source = source, .start = start};
    adopt_model(viewer);
    viewer_show(viewer, model_has_timeline(viewer->model) ? VIEW_OVERVIEW : VIEW_FLAME);
    return apply_start(viewer, error);
}

void viewer_close(struct viewer *viewer) {
    forget_model(viewer);
    for (enum pattern_id id = 0; id < PATTERN_COUNT; id++)
        pattern_clear(&viewer->patterns[id]);
    icicle_free(&viewer->icicle);
    panel_free(&viewer->panel);
    array_free(&viewer->steps);
    array_free(&viewer->marks);
    array_free(&viewer->deadlock);
    array_free(&viewer->tabs);
    array_free(&viewer->hints);
}

void viewer_reconnect(struct viewer *viewer) {
    struct timeline before = viewer->timeline;
    size_t measure = viewer->measure;
    forget_model(viewer);
    steps_drop_model_bound(viewer);
    adopt_model(viewer);
    viewer->timeline.window = before.window;
    viewer->timeline.shows_all = before.shows_all && before.is_growing;
    viewer_choose_profile(viewer, viewer_profile(viewer, viewer->type));
    if (viewer->profile && measure < viewer->profile->measure_count)
        viewer->measure = measure;
    if (viewer->view == VIEW_CALLS)
        viewer_show(viewer, VIEW_FUNCTIONS);
    viewer->prompt.kind = NULL;
    viewer_say(viewer, STYLE_GOOD, "Reconnected: the program was started again.");
}

bool viewer_is_held(const struct viewer *viewer) {
    return timeline_is_held(&viewer->timeline) ||
           (viewer->prompt.kind && viewer->prompt.kind->holds_time);
}

bool viewer_puts_off_detail(struct viewer *viewer) {
    bool puts_off = viewer->is_stale && viewer->model->history.bytes >= FORESIGHT_LEAST_BYTES;
    viewer->owes_detail |= puts_off;
    return puts_off;
}

static void advance_time(struct viewer *viewer) {
    struct timeline *timeline = &viewer->timeline;
    bool is_held = viewer_is_held(viewer);
    if (!is_held)
        timeline_catch_up(timeline);
    timeline_settle(timeline);
    /* Slices that a range is made of must not merge under it. */
    struct history *history = &viewer->source->model->history;
    struct range baseline = steps_has(viewer, STEP_BASELINE) ? viewer->baseline : (struct range){0};
    history->held_from = is_held ? timeline->now : RANGE_END;
    history->seams[0] = timeline->is_reset ? timeline->reset_at : 0;
    history->seams[1] = baseline.from;
    history->seams[2] = baseline.to;
}

static void survey_threads(struct viewer *viewer) {
    thread_rows rows = {0};
    int64_t end = timeline_range(&viewer->timeline).to;
    threads_alive_at(viewer->model, end, &(struct sample_filter){0}, &rows);
    array_each (row, &rows)
        viewer->has_several_processes |= row->task.pid != rows.items->task.pid;
    viewer->deadlock.count = 0;
    threads_find_deadlock(viewer->model, &rows, end, &viewer->deadlock);
    array_free(&rows);
}

void viewer_refresh(struct viewer *viewer) {
    const struct model *model = viewer->model;
    advance_time(viewer);
    if (!viewer->profile && model->catalog.profiles.count)
        viewer_choose_profile(viewer, model->catalog.profiles.items);
    viewer->panel.count = 0;
    if (model_has_timeline(model)) {
        int32_t pid = viewer_filter(viewer).pid;
        readings_of_range(model, timeline_range(&viewer->timeline), pid, &viewer->shown);
        readings_of_range(model, (struct range){-RANGE_END, viewer->timeline.now}, 0,
                          &viewer->lifetime);
        series_read(model, viewer->timeline.axis, pid, &viewer->panel.slices);
        survey_threads(viewer);
    }
    viewer->owes_detail = foresight_work(viewer);
    if (viewer_can_show(viewer) && viewer_view(viewer)->refresh)
        viewer_view(viewer)->refresh(viewer, viewer->states[viewer->view]);
    viewer->is_stale = false;
}

struct sample_filter viewer_filter(const struct viewer *viewer) {
    struct sample_filter filter = {.matching = &viewer->patterns[PATTERN_THREAD_NAMES],
                                   .hides_idle = steps_has(viewer, STEP_IDLE)};
    if (steps_has(viewer, STEP_PROCESS))
        filter.pid = viewer->process.pid;
    if (steps_has(viewer, STEP_THREAD)) {
        filter.pid = viewer->thread.pid;
        filter.tid = viewer->thread.tid;
        filter.thread = viewer->thread.tid ? NAME_NONE : viewer->thread.thread;
    }
    return filter;
}

struct query viewer_query(const struct viewer *viewer, const struct profile *profile) {
    static const struct profile nothing = {.measures = {{.scale = 1}}, .measure_count = 1};
    const struct model *model = viewer->model;
    struct query query = {
        .dataset = {model, profile ?: viewer->profile ?: &nothing,
                    profile ? profile->default_measure : viewer->measure,
                    model_has_timeline(model) ? timeline_range(&viewer->timeline) : RANGE_ALL},
        .filter = viewer_filter(viewer),
        .focus = &viewer->patterns[PATTERN_FOCUS],
        .hide = &viewer->patterns[PATTERN_HIDE],
        .grouping = viewer->grouping,
        .hides_inlined = steps_has(viewer, STEP_NO_INLINED),
        .normalizes = viewer->start->normalizes,
        .inverted = steps_has(viewer, STEP_INVERTED),
    };
    if (steps_has(viewer, STEP_BASELINE)) {
        query.base = query.dataset;
        query.base.range = viewer->baseline;
    } else if (steps_has(viewer, STEP_BASE_FILE) &&
               !dataset_match(&query.base, viewer->start->base, &query.dataset,
                              &(struct error){0})) {
        query.base.model = NULL;
    }
    return query;
}

void viewer_select(struct viewer *viewer, const struct query *query) {
    const struct pattern *search = &viewer->patterns[PATTERN_FUNCTIONS];
    struct selection *selection = &viewer->selection;
    selection_update(selection, query);
    while (pattern_is_set(search) && viewer->marks.count < selection->functions.texts.count) {
        function_id function = (function_id)viewer->marks.count;
        array_push(&viewer->marks, pattern_matches(search, selection_name(selection, function)));
    }
}
