#include "tui/screen/state/refresh.h"

#include "core/analysis/dataset.h"
#include "core/analysis/functions.h"
#include "core/analysis/slow_turns.h"
#include "core/analysis/threads.h"
#include "core/base/clock.h"

/* A cached tally can be extended only until its last slice is merged, so each is renewed before. */
enum { WARMUP_EVERY_SECONDS = 8, WARMUP_STEP_MS = 20 };
/* Debug information undoes the resolving as it arrives, so steps alone might never finish. */
enum { MAX_WARMUP_STEPS = 400 };

/* The first round also has the wrappers of allocators recognised. */
static void select_first(struct selection *selection, const struct query *query) {
    function_totals sites = {0};
    selection_update(selection, query);
    if (measure_is_state(dataset_measure(&query->dataset)))
        functions_allocation_sites(selection, &sites);
    array_free(&sites);
}

/* Adds up, between keys, what the likeliest keys need from all of history, so that they find it
 * cached. Overwrites the selection. Returns true where there is more to do at once. */
static bool warm_up_tallies(struct viewer *viewer) {
    static const struct {
        const char *type, *measure;
    } likely[] = {{"cpu"}, {"wall"}, {"heap", "inuse_space"}, {"heap", "inuse_objects"}};
    int64_t began = clock_now(), deadline = began + WARMUP_STEP_MS * MILLISECOND;
    if (viewer->model->history.bytes < LARGE_HISTORY_BYTES || began < viewer->warmup_due ||
        !model_has_timeline(viewer->model))
        return false;
    if (viewer->is_stale)
        return !viewer->warmup_due;
    while (viewer->next_warmup < COUNT_OF(likely)) {
        if (clock_now() > deadline)
            return true;
        size_t i = viewer->next_warmup++;
        struct query query = {.hides_inlined = viewer_has(viewer, CHOICE_NO_INLINED),
                              .folds_runtime = viewer_has(viewer, CHOICE_FOLDED),
                              .shows_interpreter = viewer_has(viewer, CHOICE_INTERPRETER)};
        if (!dataset_choose(&query.dataset, viewer->model, likely[i].type, likely[i].measure,
                            &(struct error){0}))
            continue;
        query.dataset.range = timeline_total(&viewer->timeline);
        bool knows_model = viewer->selection.query.dataset.model == viewer->model;
        if (viewer->warmup_due && knows_model) {
            selection_keep_warm(&viewer->selection, &query.dataset, INT64_MAX);
        } else if (!knows_model || viewer->warmup_steps++ >= MAX_WARMUP_STEPS ||
                   selection_resolve_until(&viewer->selection, &query, deadline)) {
            select_first(&viewer->selection, &query);
        } else {
            viewer->next_warmup = i;
            return true;
        }
    }
    viewer->next_warmup = 0;
    viewer->warmup_due = began + WARMUP_EVERY_SECONDS * SECOND;
    return false;
}

static void advance_time(struct viewer *viewer) {
    struct timeline *timeline = &viewer->timeline;
    bool is_held = viewer_is_held(viewer);
    if (!is_held)
        timeline_catch_up(timeline);
    timeline_update_axis(timeline);
    /* Keep the history from merging slices that are shown, or across the ends of a marked range. */
    struct history *history = &viewer->source->model->history;
    struct range baseline =
        viewer_has(viewer, CHOICE_BASELINE) ? viewer->baseline : (struct range){0};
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

static void refresh_view(struct viewer *viewer) {
    const struct view *view = viewer_view(viewer);
    void *state = viewer->states[viewer->view];
    if (view->has_table)
        grid_clear(state);
    if (view->refresh)
        view->refresh(viewer, state);
    if (view->has_table)
        grid_sort(state);
}

/* These take a pass of their own, so they are worked out only for a view that charts them. */
static void read_turn_figures(struct viewer *viewer) {
    struct chart_panel *panel = &viewer->panel;
    struct sample_filter filter = viewer_filter(viewer);
    for (size_t i = 0; i < panel->count; i++)
        if (panel->ids[i] == CHART_TURNS) {
            slow_turns_chart(viewer->model, &filter, panel->data.slices.items,
                             panel->data.slices.count);
            slow_turns_chart(viewer->model, &filter, &viewer->shown, 1);
        }
}

void viewer_refresh(struct viewer *viewer) {
    const struct model *model = viewer->model;
    advance_time(viewer);
    if (!viewer->profile && model->catalog.profiles.count)
        viewer_choose_profile(viewer, model->catalog.profiles.items);
    /* A custom profile may have taken the name of the chosen one. */
    if (viewer->profile && viewer->profile->spare_name &&
        viewer_profile(viewer, viewer->type) != viewer->profile)
        viewer_choose_profile(viewer, viewer_profile(viewer, viewer->type));
    viewer->panel.count = 0;
    viewer->panel.sparkline = chart_for_profile(model, viewer->profile);
    viewer->panel.data =
        (struct chart_data){model, &viewer->timeline, viewer->panel.data.slices, &viewer->shown,
                            viewer_has(viewer, CHOICE_BASELINE) ? &viewer->baseline : NULL};
    if (model_has_timeline(model)) {
        int32_t pid = viewer_filter(viewer).pid;
        readings_of_range(model, timeline_range(&viewer->timeline), pid, &viewer->shown);
        readings_of_range(model, (struct range){-RANGE_END, viewer->timeline.now}, 0,
                          &viewer->lifetime);
        chart_read_slices(model, viewer->timeline.axis, pid, &viewer->panel.data.slices);
        survey_threads(viewer);
    }
    viewer->has_deferred_work = warm_up_tallies(viewer);
    if (viewer_can_show(viewer))
        refresh_view(viewer);
    read_turn_figures(viewer);
    viewer->is_stale = false;
}
