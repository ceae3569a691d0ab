#include "tui/screen/state/viewer.h"

#include "core/analysis/dataset.h"
#include "core/analysis/memory_sites.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"

#include <stdarg.h>
#include <stdio.h>

/* A message covers the footer, so plain ones expire sooner than results and warnings. */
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

bool viewer_has(const struct viewer *viewer, enum choice_kind kind) {
    array_each (choice, &viewer->choices)
        if (choice->kind == kind)
            return true;
    return false;
}

void viewer_set(struct viewer *viewer, enum choice_kind kind, bool is_on) {
    for (size_t i = viewer->choices.count; i--;)
        if (viewer->choices.items[i].kind == kind)
            array_remove(&viewer->choices, i, 1);
    if (is_on)
        array_push(&viewer->choices, (struct choice){kind});
    /* These two change only how the same tree is laid out. */
    viewer->is_stale |= kind != CHOICE_ZOOM && kind != CHOICE_THRESHOLD;
}

void viewer_choose_profile(struct viewer *viewer, const struct profile *profile) {
    viewer->profile = profile;
    viewer->measure = profile ? profile->default_measure : 0;
    if (profile)
        snprintf(viewer->type, sizeof viewer->type, "%s", model_text(viewer->model, profile->name));
    viewer->is_stale = true;
}

const char *viewer_shown_type(const struct viewer *viewer) {
    bool shows_faults = viewer->view == VIEW_MEMORY &&
                        memory_sites_go_by_faults(viewer->model, viewer_filter(viewer).pid);
    return shows_faults ? site_profiles[SITE_FAULTS] : viewer_view(viewer)->fixed_type ?: viewer->type;
}

void viewer_choose_type(struct viewer *viewer, const char *type) {
    const struct profile *profile = viewer_profile(viewer, type);
    if (profile && profile != viewer->profile)
        viewer_choose_profile(viewer, profile);
}

bool viewer_set_pattern(struct viewer *viewer, enum pattern_id id, const char *text,
                        struct error *error) {
    pattern_clear(&viewer->patterns[id]);
    viewer_set(viewer, (enum choice_kind)id, text && *text);
    if (id == PATTERN_FUNCTIONS)
        viewer->matches.count = 0;
    return !text || !*text || pattern_set(&viewer->patterns[id], text, error);
}

bool viewer_add_tag(struct viewer *viewer, const char *text, struct error *error) {
    if (!tag_filter_add(&viewer->tags, text, error))
        return false;
    array_push(&viewer->choices, (struct choice){CHOICE_TAG, .condition = viewer->tags.count - 1});
    viewer->is_stale = true;
    return true;
}

void viewer_set_slower_than(struct viewer *viewer, struct slower_than threshold) {
    viewer->tags.slower_than = threshold;
    viewer->is_stale = true;
    /* A new value keeps the old one's place among the choices. */
    if (threshold.is_set != viewer_has(viewer, CHOICE_SLOWER_THAN))
        viewer_set(viewer, CHOICE_SLOWER_THAN, threshold.is_set);
    if (!threshold.is_set)
        viewer_set(viewer, CHOICE_ORDINARY, false);
}

void viewer_drop_zoom(struct viewer *viewer) {
    icicle_reset_view(&viewer->icicle);
    viewer_set(viewer, CHOICE_ZOOM, false);
}

void viewer_group_by(struct viewer *viewer, const char *key) {
    snprintf(viewer->group_key, sizeof viewer->group_key, "%s", key);
    viewer_drop_zoom(viewer);
    viewer_set(viewer, CHOICE_GROUPING, *key);
}

void viewer_show(struct viewer *viewer, enum view_id view) {
    viewer->view = view;
    viewer->is_stale = true;
    viewer->panel.chosen = viewer->panel.first = viewer->panel.next_peak = 0;
}

void viewer_jump(struct viewer *viewer, enum view_id view) {
    array_push(&viewer->choices, (struct choice){CHOICE_JUMP, viewer->view, viewer->function,
                                                 viewer->profile, viewer->measure});
    viewer_show(viewer, view);
}

bool viewer_jump_to_tags(struct viewer *viewer, enum view_id view, const struct exact_tag *tags,
                         size_t count) {
    if (viewer->tags.count + count > TAG_FILTER_MAX_CONDITIONS) {
        viewer_say(viewer, STYLE_WARNING, "At most %d tags can be in force. Esc takes one off.",
                   TAG_FILTER_MAX_CONDITIONS);
        return false;
    }
    viewer_jump(viewer, view);
    for (size_t i = 0; i < count; i++) {
        struct buffer condition = {0};
        buffer_format(&condition, "%s=%s", tags[i].key, pattern_for_exactly(tags[i].value).text);
        if (viewer_add_tag(viewer, condition.items, &(struct error){0}))
            array_last(&viewer->choices).came_with_jump = true;
        array_free(&condition);
    }
    return true;
}

function_id viewer_selected_function(const struct viewer *viewer) {
    const struct view *view = viewer_view(viewer);
    return view->function && viewer_can_show(viewer)
               ? view->function(viewer, viewer->states[viewer->view])
               : 0;
}

void viewer_follow(struct viewer *viewer, function_id function, enum action action) {
    if (!function) {
        viewer_say(viewer, STYLE_PLAIN, "Select a function first, in Functions (3) or Flame (4).");
        return;
    }
    viewer_jump(viewer, action == ACTION_CALLS ? VIEW_CALLS : VIEW_FLAME);
    viewer->function = function;
    viewer->must_reveal = action != ACTION_CALLS;
}

bool viewer_is_held(const struct viewer *viewer) {
    return timeline_is_held(&viewer->timeline) ||
           (viewer->prompt.kind && viewer->prompt.kind->holds_time);
}

bool viewer_defers_slow_work(struct viewer *viewer) {
    bool defers = viewer->is_stale && viewer->model->history.bytes >= LARGE_HISTORY_BYTES;
    viewer->has_deferred_work |= defers;
    return defers;
}

struct range viewer_growth_range(const struct viewer *viewer) {
    const struct timeline *timeline = &viewer->timeline;
    struct range range = timeline_range(timeline);
    if (viewer_has(viewer, CHOICE_BASELINE) && viewer->baseline.to <= range.to)
        range.from = viewer->baseline.to;
    else if (timeline->is_reset && !timeline->has_cursor)
        range.from = timeline->reset_at;
    return range;
}

struct sample_filter viewer_filter(const struct viewer *viewer) {
    struct sample_filter filter = {.matching = &viewer->patterns[PATTERN_THREAD_NAMES],
                                   .hides_idle = viewer_has(viewer, CHOICE_IDLE),
                                   .tags = &viewer->tags};
    if (viewer_has(viewer, CHOICE_PROCESS))
        filter.pid = viewer->process.pid;
    if (viewer_has(viewer, CHOICE_THREAD)) {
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
        .group_key = viewer_has(viewer, CHOICE_GROUPING) ? viewer->group_key : NULL,
        .hides_inlined = viewer_has(viewer, CHOICE_NO_INLINED),
        .folds_runtime = viewer_has(viewer, CHOICE_FOLDED),
        .shows_interpreter = viewer_has(viewer, CHOICE_INTERPRETER),
        .scale = viewer->scale,
        .inverted = viewer_has(viewer, CHOICE_INVERTED),
    };
    if (viewer_has(viewer, CHOICE_ORDINARY)) {
        query.base = query.dataset;
        query.is_against_ordinary = true;
        query.scale = SCALE_TOTAL;
    } else if (viewer_has(viewer, CHOICE_BASELINE)) {
        query.base = query.dataset;
        query.base.range = viewer->baseline;
    } else if (viewer_has(viewer, CHOICE_BASE_FILE) &&
               !dataset_match(&query.base, viewer->base, &query.dataset, &(struct error){0})) {
        query.base.model = NULL;
    }
    return query;
}

void viewer_select(struct viewer *viewer, const struct query *query) {
    selection_update(&viewer->selection, query);
    viewer_update_matches(viewer);
}

void viewer_update_matches(struct viewer *viewer) {
    const struct pattern *search = &viewer->patterns[PATTERN_FUNCTIONS];
    const struct selection *selection = &viewer->selection;
    while (pattern_is_set(search) && viewer->matches.count < selection->functions.texts.count) {
        function_id function = (function_id)viewer->matches.count;
        array_push(&viewer->matches, pattern_matches(search, selection_name(selection, function)));
    }
}

void viewer_update_findings(struct viewer *viewer, bool may_be_slow) {
    struct range range = timeline_range(&viewer->timeline);
    int64_t recent = MAX(range.to - FINDINGS_RECENT_MS, timeline_total(&viewer->timeline).from);
    if (!may_be_slow && viewer->model->history.bytes >= LARGE_HISTORY_BYTES)
        range.from = recent;
    else if (!viewer->timeline.has_cursor || range_length(range) < FINDINGS_STRETCH_MS)
        range.from = MIN(range.from, recent);
    range = history_snap(&viewer->model->history, range);
    struct findings_query query = {viewer->model, range, viewer_filter(viewer).pid};
    if (viewer_has(viewer, CHOICE_BASE_FILE) && model_has_host(viewer->base))
        query.base = viewer->base;
    /* While time only moves on, a sixtieth more of it changes little. */
    const struct findings_query *last = &viewer->findings.query;
    int64_t slack = viewer->source->state == SOURCE_LIVE && !viewer->timeline.has_cursor
                        ? range_length(range) / 60
                        : 0;
    if (last->model != query.model || last->pid != query.pid || last->base != query.base ||
        magnitude(range.from - last->range.from) > slack ||
        magnitude(range.to - last->range.to) > slack)
        findings_update(&viewer->findings, &query);
}
