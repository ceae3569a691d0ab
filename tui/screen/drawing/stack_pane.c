#include "tui/screen/drawing/stack_pane.h"

#include "core/analysis/stack_summary.h"
#include "core/base/text.h"

#include <inttypes.h>
#include <stdio.h>

enum { SCROLL_ROWS = 3 };

static void add_frame(struct pager *pager, const struct model *model, struct shown_frame shown) {
    frame_id frame = shown.id;
    line_set runtime = frame_runtime_lines(model, frame);
    for (size_t i = model->frames.all.items[frame].line_count; i--;) {
        if (!line_set_has(shown.lines, i))
            continue;
        const struct source_line *line = &frames_lines(&model->frames, frame)[i];
        char place[256];
        if (line->line)
            snprintf(place, sizeof place, "%s:%" PRIu32 "%s",
                     text_basename(model_text(model, line->file)), line->line, i ? " inlined" : "");
        pager_add(pager, (struct pager_line){
                             .lead = " ",
                             .body = line->function ? model_text(model, line->function)
                                                    : FRAME_NAME_UNKNOWN,
                             .tail = line->line ? place : frame_module_name(model, frame),
                             .style = line_set_has(runtime, i) ? STYLE_FAINT : STYLE_PLAIN,
                             .is_function = true,
                         });
    }
}

void stack_pane_add_stack(struct pager *pager, const struct viewer *viewer, stack_id stack) {
    shown_frames frames = {0};
    resolver_list_frames(viewer->model, stack, viewer_stack_form(viewer), &frames);
    if (!frames.count)
        pager_add(pager, (struct pager_line){" ", FRAME_NAME_NO_STACK, NULL, STYLE_FAINT});
    for (size_t i = frames.count; i--;)
        add_frame(pager, viewer->model, frames.items[i]);
    array_free(&frames);
}

static void add_blocker(struct pager *pager, const struct model *model, const thread_rows *rows,
                        const struct thread_row *row, name_id on) {
    const struct thread_row *holder = threads_find(rows, row->task.pid, row->blocked_by);
    struct buffer text = {0};
    name_id lock = on ?: row->lock;
    buffer_format(&text, "waits for %s", lock ? model_text(model, lock) : "a lock");
    if (row->blocked_by)
        buffer_format(&text, ", held by %s %d",
                      holder ? model_text(model, holder->task.thread) : "thread", row->blocked_by);
    pager_add(pager, (struct pager_line){" ", text.items, NULL, STYLE_BAD});
    array_free(&text);
}

static void add_creators(struct pager *pager, const struct viewer *viewer, const creators *all) {
    array_each (creator, all) {
        char heading[64] = "created by";
        if (all->count > 1)
            snprintf(heading, sizeof heading, "%" PRId64 " %s", creator->count,
                     creator->stack ? "created by" : "with no known creator");
        if (creator->stack || all->count > 1)
            pager_add_heading(pager, heading);
        if (creator->stack)
            stack_pane_add_stack(pager, viewer, creator->stack);
    }
}

void stack_pane_add_group(struct pager *pager, const struct viewer *viewer,
                          const struct thread_groups *threads, const struct thread_group *group) {
    const struct thread_row *row = &group->row;
    struct buffer text = {0};
    creators found = {0};
    buffer_add_text(&text, model_text(viewer->model, row->task.thread));
    if (row->task.tid)
        buffer_format(&text, " %d", row->task.tid);
    if (group->count > 1)
        buffer_format(&text, " and %" PRId64 " more", group->count - 1);
    buffer_format(&text, ": %s", thread_state_name(row->state));
    pager_add_heading(pager, text.items);
    name_id title = group->count == 1 ? thread_row_title(viewer->model, row) : NAME_NONE;
    if (title)
        pager_add(pager, (struct pager_line){" titled ", model_text(viewer->model, title)});
    if ((row->lock || row->blocked_by) && row->state != STATE_ENDED)
        add_blocker(pager, viewer->model, &threads->rows, row, group->on);
    else if (group->on && !group->has_mixed_targets)
        pager_add(pager, (struct pager_line){" waits on ", model_text(viewer->model, group->on)});
    stack_pane_add_stack(pager, viewer, row->stack);
    thread_groups_creators(threads, viewer->model, group, &found);
    add_creators(pager, viewer, &found);
    array_free(&found);
    array_free(&text);
}

bool stack_pane_act(struct pager *pager, enum action action) {
    int direction = (action == ACTION_PANE_DOWN) - (action == ACTION_PANE_UP);
    pager_scroll(pager, direction * SCROLL_ROWS);
    return direction;
}
