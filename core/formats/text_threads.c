#include "core/formats/text.h"

#include "core/analysis/resolver.h"
#include "core/analysis/threads.h"
#include "core/base/numbers.h"
#include "core/base/units.h"
#include "core/model/lock_targets.h"

static void write_stack(const struct model *model, stack_id stack, enum stack_form form,
                        struct buffer *out) {
    stack_lines lines = {0};
    resolver_list_lines(model, stack, form, &lines);
    for (size_t i = lines.count; i--;) {
        const struct source_line *line = lines.items[i];
        buffer_format(out, "%s\n",
                      line->function ? model_text(model, line->function) : FRAME_NAME_UNKNOWN);
        if (line->file)
            buffer_format(out, "\t%s:%u\n", model_text(model, line->file), line->line);
    }
    if (lines.count == 0)
        buffer_add_text(out, FRAME_NAME_NO_STACK "\n");
    array_free(&lines);
}

static void write_blocker(const struct model *model, const thread_rows *rows,
                          const struct thread_row *row, struct buffer *out) {
    if (row->blocked_by) {
        const struct thread_row *blocker = threads_find(rows, row->task.pid, row->blocked_by);
        buffer_format(out, ", blocked by thread %d", row->blocked_by);
        if (blocker)
            buffer_format(out, " \"%s\"", model_text(model, blocker->task.thread));
    }
    if (!row->lock)
        return;
    /* A name such as "made in queue_new" needs its noun. */
    const char *name = model_text(model, row->lock);
    buffer_format(out, "%s on %s%s", row->blocked_by ? "" : ",", strchr(name, ' ') ? ON_LOCK : "",
                  name);
}

void text_write_thread(const struct model *model, const thread_rows *rows,
                       const struct thread_row *row, int64_t now, enum stack_form form,
                       struct buffer *out) {
    buffer_format(out, "thread %d \"%s\"", row->task.tid, model_text(model, row->task.thread));
    if (rows->items[0].task.pid != array_last(rows).task.pid)
        buffer_format(out, " of process %d", row->task.pid);
    buffer_format(out, " [%s, %s%s", thread_state_name(row->state),
                  row->began_earlier ? "at least " : "",
                  units_duration(MAX(now - row->since, 0)).text);
    name_id on = tags_value(&model->tags, row->tags, names_find(&model->names, TAG_ON));
    if (on && !row->lock)
        buffer_format(out, ", on %s", model_text(model, on));
    write_blocker(model, rows, row, out);
    name_id title = thread_row_title(model, row);
    if (title)
        buffer_format(out, ", titled \"%s\"", model_text(model, title));
    buffer_add_text(out, "]:\n");
    write_stack(model, row->stack, form, out);
    if (row->created_by) {
        buffer_add_text(out, "created by ");
        write_stack(model, row->created_by, form, out);
    }
}

void text_write_threads(const struct model *model, const thread_rows *rows, int64_t now,
                        enum stack_form form, struct buffer *out) {
    buffer_text(out);
    array_each (row, rows) {
        buffer_add_text(out, row == rows->items ? "" : "\n");
        text_write_thread(model, rows, row, now, form, out);
    }
}
