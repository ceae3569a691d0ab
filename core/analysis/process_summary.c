#include "core/analysis/process_summary.h"

#include "core/analysis/threads.h"

static uint64_t key_of(const struct task *task) {
    return map_pair((uint32_t)task->pid, task->pid ? 0 : task->process);
}

static void add_memory(const struct history *history, struct range range,
                       const struct map *positions, process_summaries *list) {
    struct span span = history_span(history, range);
    struct batch batch = {0};
    if (span.last)
        slice_unpack(history->slices.items[span.last - 1], SLICE_READINGS, &batch);
    array_each (reading, &batch.readings) {
        uint64_t position = map_get(positions, key_of(&(struct task){reading->pid}));
        if (position && reading->series == SERIES_RSS)
            list->items[position - 1].rss = (double)reading->value;
        if (position && reading->series >= SERIES_DUPLICATE_ANONYMOUS &&
            reading->series <= SERIES_DUPLICATE_SHARED)
            list->items[position - 1].duplicates += (double)reading->value;
        if (position && reading->series == SERIES_HEAP)
            list->items[position - 1].heap = (double)reading->value;
    }
    batch_free(&batch);
}

void process_summary_list(const struct model *model, struct range range, process_summaries *list) {
    thread_rows rows = {0};
    struct map positions = {0};
    list->count = 0;
    threads_in_range(model, range, &(struct sample_filter){0}, &rows);
    array_each (row, &rows) {
        uint64_t key = key_of(&row->task);
        struct process_summary *process =
            map_item(&positions, list, key, (struct process_summary){row->task, key});
        /* A thread that ended earlier has the title of that time. */
        if (row->state != STATE_ENDED || (!process->threads && row->task.tid == row->task.pid))
            process->title = thread_row_title(model, row);
        process->cpu_ns += (double)row->cpu_ns;
        process->runnable_ns += (double)row->runnable_ns;
        process->threads += row->state != STATE_ENDED;
    }
    add_memory(&model->history, range, &positions, list);
    array_free(&rows);
    map_free(&positions);
}

bool process_choice_make(struct process_choice *choice, const struct model *model,
                         struct range range, int32_t pid, const struct tag_filter *tags) {
    struct tag_filter part = tag_filter_part(tags, true);
    *choice = (struct process_choice){pid};
    process_summary_list(model, range, &choice->list);
    array_keep(process, &choice->list,
               process->task.pid && process_choice_has(choice, process->task.pid) &&
                   tag_filter_admits_task(&part, model, &process->task) &&
                   tag_filter_admits_completed(&part, model, TAGS_NONE, TAG_TITLE,
                                               model_text(model, process->title)));
    if (!part.count)
        return true;
    array_each (process, &choice->list)
        map_set(&choice->pids, (uint32_t)process->task.pid, 1);
    if (choice->list.count == 1)
        choice->pid = choice->list.items->task.pid;
    return choice->list.count;
}

void process_choice_free(struct process_choice *choice) {
    map_free(&choice->pids);
    array_free(&choice->list);
}
