/* What is wrong, most important first. Enter goes to the evidence. */
#include "core/analysis/dataset.h"
#include "core/analysis/threads.h"
#include "core/base/clock.h"
#include "core/findings/telling.h"
#include "tui/screen/drawing/stack_pane.h"

enum { SEVERITY, KIND, LENGTH, SUMMARY, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [SEVERITY] = {"IS", CELL_TEXT, 7},
    [KIND] = {"KIND", CELL_TEXT, 4, .most = 11},
    [LENGTH] = {"FOR", CELL_DURATION, 6},
    [SUMMARY] = {"WHAT", CELL_TEXT, 28, .stretch = 1},
};

struct findings_pane {
    struct grid grid;
    struct pager details;
    struct buffer scope;
};

static void close_view(void *state) {
    struct findings_pane *pane = state;
    pager_free(&pane->details);
    array_free(&pane->scope);
}

static void refresh(struct viewer *viewer, void *state) {
    struct findings_pane *pane = state;
    viewer_update_findings(viewer, true);
    array_each (finding, &viewer->findings.list) {
        if (!viewer_shows_row(viewer, finding->summary) &&
            !viewer_shows_row(viewer, finding_kind_name(finding->kind)))
            continue;
        union cell *cells = grid_add(&pane->grid, finding_key(finding),
                                     finding->is_problem ? STYLE_PLAIN : STYLE_FAINT);
        cells[SEVERITY].text = !finding->is_problem ? "note"
                               : finding->is_open   ? "problem"
                                                    : "over";
        cells[KIND].text = finding_kind_name(finding->kind);
        cells[LENGTH].number = (double)range_length(finding->range);
        cells[SUMMARY].text = grid_text(&pane->grid, "%s", finding->summary);
    }
    pane->scope.count = 0;
    if (range_length(viewer->findings.covered) >= FINDINGS_LEAST_MS)
        findings_tell_scope(&viewer->findings, &pane->scope);
}

static const struct finding *selected_finding(const struct viewer *viewer,
                                              const struct findings_pane *pane) {
    const struct row *row = grid_selected(&pane->grid);
    array_each (finding, &viewer->findings.list)
        if (row && finding_key(finding) == row->key)
            return finding;
    return NULL;
}

static void add_scope(struct findings_pane *pane, int width) {
    for (size_t at = 0; at < pane->scope.count;) {
        struct buffer line = {0};
        buffer_add(&line, pane->scope.items + at, strcspn(pane->scope.items + at, "\n"));
        pager_add_wrapped(&pane->details, STYLE_FAINT, line.items, width);
        at += line.count + 1;
        array_free(&line);
    }
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct findings_pane *pane = state;
    const struct finding *finding = selected_finding(viewer, pane);
    pager_clear(&pane->details);
    grid_layout(&pane->grid,
                rect_take_top(&area, 1 + (int)MIN(pane->grid.rows.count, (size_t)area.height / 3)));
    if (finding) {
        pager_add_heading(&pane->details, phrase_of("%s, %s", finding_kind_name(finding->kind),
                                                    finding_tell_time(viewer->model, finding).text)
                                              .text);
        pager_add_wrapped(&pane->details, STYLE_STRONG, finding->summary, area.width);
        if (finding->place.stack)
            stack_pane_add_stack(&pane->details, viewer, finding->place.stack);
    }
    if (pane->scope.count)
        pager_add_heading(&pane->details, "What was seen");
    add_scope(pane, area.width);
    pager_layout(&pane->details, area);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct findings_pane *pane = state;
    const struct findings *findings = &viewer->findings;
    struct pen pen = pen_at(viewer->status, 0);
    pager_draw(&pane->details);
    if (!pane->scope.count) {
        pen_text(&pen, STYLE_PLAIN, " Under a second is too little to judge.");
        return;
    }
    if (findings->problems)
        pen_format(&pen, STYLE_BAD, " %zu problem%s", findings->problems,
                   findings->problems > 1 ? "s" : "");
    else
        pen_text(&pen, STYLE_GOOD, " Nothing is wrong");
    pen_format(&pen, STYLE_PLAIN, " in %s",
               time_range_describe(viewer->model, findings->covered).message);
}

static void add_to_jump(struct viewer *viewer, enum choice_kind kind) {
    viewer_set(viewer, kind, true);
    array_last(&viewer->choices).came_with_jump = true;
}

static void narrow_to_process(struct viewer *viewer, const struct evidence *evidence) {
    thread_rows rows = {0};
    threads_in_range(viewer->model, evidence->range, &(struct sample_filter){.pid = evidence->pid},
                     &rows);
    if (rows.count) {
        viewer->process = rows.items->task;
        add_to_jump(viewer, CHOICE_PROCESS);
    }
    array_free(&rows);
}

static void enter(struct viewer *viewer, void *state) {
    const struct finding *finding = selected_finding(viewer, state);
    if (!finding)
        return;
    const struct evidence *evidence = &finding->evidence;
    if (!viewer_jump_to_tags(viewer, VIEW_FLAME,
                             &(struct exact_tag){evidence->key, evidence->value},
                             evidence->key != NULL))
        return;
    struct dataset dataset;
    if (dataset_choose(&dataset, viewer->model, evidence->type, evidence->measure,
                       &(struct error){0})) {
        viewer_choose_profile(viewer, dataset.profile);
        viewer->measure = dataset.measure;
    }
    if (evidence->pid && viewer->has_several_processes && !viewer_has(viewer, CHOICE_PROCESS))
        narrow_to_process(viewer, evidence);
    if (evidence->slower_than_ms && !viewer_has(viewer, CHOICE_SLOWER_THAN)) {
        viewer->tags.slower_than = (struct slower_than){
            .is_set = true, .asked_ns = evidence->slower_than_ms * MILLISECOND};
        add_to_jump(viewer, CHOICE_SLOWER_THAN);
    }
    /* A range that the user chose stays, since Esc could not bring it back. */
    if (viewer_has(viewer, CHOICE_CURSOR))
        return;
    timeline_select(&viewer->timeline, evidence->range, false);
    add_to_jump(viewer, CHOICE_CURSOR);
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct findings_pane *pane = state;
    if (!grid_act(&pane->grid, action))
        return stack_pane_act(&pane->details, action);
    pane->details.top = 0;
    return true;
}

static bool on_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct findings_pane *pane = state;
    pager_mouse(&pane->details, mouse);
    return grid_mouse(&pane->grid, mouse);
}

const struct view findings_view = {
    .title = "Findings",
    .key = '0',
    .fixed_type = "wall",
    .enter_hint = "evidence",
    .hints = {ACTION_ENTER, ACTION_ALL_TIME, ACTION_SEARCH, ACTION_EARLIER, ACTION_RESET},
    .filter_prompt = "Filter by kind or words: ",
    .needs_host = true,
    .has_sparkline = true,
    .status_rows = 1,
    VIEW_STATE(struct findings_pane, {columns, COLUMN_COUNT, GRID_AS_ADDED}),
    .has_table = true,
    .close = close_view,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .enter = enter,
    .act = act,
    .mouse = on_mouse,
};
