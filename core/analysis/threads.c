#include "core/analysis/threads.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

/* Threads are looked at one after another, so a cycle counts only once all of it has stood still.
 */
enum { DEADLOCK_SETTLED_MS = 500 };
/* Threads that have not run at all since we came need only to have been looked at again. */
enum { DEADLOCK_FOUND_STILL_MS = 50 };

/* A thread is idle below a thousandth of a core. */
static bool is_idle(const struct thread_row *row, struct range range) {
    return (double)row->cpu_ns * 1000 < (double)(range.to - range.from) * (double)MILLISECOND;
}

static void keep_admitted(const struct model *model, struct range range,
                          const struct sample_filter *filter, thread_rows *rows) {
    array_keep(row, rows,
               sample_filter_admits_thread(filter, model, row) &&
                   !(filter->hides_idle && is_idle(row, range)));
}

static void merge_span(const struct model *model, struct span span, thread_rows *rows) {
    struct batch batch = {0};
    rows->count = 0;
    for (size_t i = span.first; i < span.last; i++) {
        slice_unpack(model->history.slices.items[i], SLICE_THREADS, &batch);
        thread_rows_merge(rows, &batch.threads);
    }
    batch_free(&batch);
}

void threads_in_range(const struct model *model, struct range range,
                      const struct sample_filter *filter, thread_rows *rows) {
    merge_span(model, history_span(&model->history, range), rows);
    keep_admitted(model, history_snap(&model->history, range), filter, rows);
}

void threads_alive_at(const struct model *model, int64_t time, const struct sample_filter *filter,
                      thread_rows *rows) {
    size_t last = history_span(&model->history, (struct range){time, time}).last;
    merge_span(model, (struct span){last ? last - 1 : 0, last}, rows);
    array_keep(row, rows,
               row->state != STATE_ENDED && sample_filter_admits_thread(filter, model, row));
}

static int compare_ids(const void *key, const void *item) {
    const struct task *a = key, *b = &((const struct thread_row *)item)->task;
    return ORDER(a->pid, b->pid) ?: ORDER(a->tid, b->tid);
}

const struct thread_row *threads_find(const thread_rows *rows, int32_t pid, int32_t tid) {
    struct task key = {.pid = pid, .tid = tid};
    return rows->count ? bsearch(&key, rows->items, rows->count, sizeof *rows->items, compare_ids)
                       : NULL;
}

static const struct thread_row *settled_blocker(const thread_rows *rows,
                                                const struct thread_row *row, int64_t now) {
    int64_t settled = row->began_earlier ? DEADLOCK_FOUND_STILL_MS : DEADLOCK_SETTLED_MS;
    if (row->state != STATE_LOCK || !row->blocked_by || row->since > now - settled)
        return NULL;
    return threads_find(rows, row->task.pid, row->blocked_by);
}

static void describe_cycle(const struct model *model, const thread_rows *rows,
                           const struct thread_row *start, int64_t now,
                           struct buffer *description) {
    const struct thread_row *row = start;
    do {
        buffer_format(description, "%s %d -> ", model_text(model, row->task.thread), row->task.tid);
        if (row->lock)
            buffer_format(description, "(%s) ", model_text(model, row->lock));
        row = settled_blocker(rows, row, now);
    } while (row && row != start);
    buffer_format(description, "%s %d", model_text(model, start->task.thread), start->task.tid);
}

bool threads_find_deadlock(const struct model *model, const thread_rows *rows, int64_t now,
                           struct buffer *description) {
    size_t *walk_of = memory_zeroed(rows->count, sizeof *walk_of);
    bool found = false;
    for (size_t walk = 1; walk <= rows->count && !found; walk++) {
        const struct thread_row *row = &rows->items[walk - 1];
        for (; row && !walk_of[row - rows->items]; row = settled_blocker(rows, row, now))
            walk_of[row - rows->items] = walk;
        found = row && walk_of[row - rows->items] == walk;
        if (found)
            describe_cycle(model, rows, row, now, description);
    }
    free(walk_of);
    return found;
}
