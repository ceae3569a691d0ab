#include "core/model/batch.h"

#include "core/base/numbers.h"

static int compare_samples(const void *left, const void *right) {
    const struct sample *a = left, *b = right;
    /* A reader that ignores tags must still find the stacks of each task in order. */
    return ORDER(a->track, b->track) ?: task_compare(&a->task, &b->task) ?: ORDER(map_pair(a->stack, a->tags), map_pair(b->stack, b->tags));
}

/* A thread stays the same thread when it is renamed. Folded ones are kept apart by creator. */
static int compare_rows(const void *left, const void *right) {
    const struct thread_row *a = left, *b = right;
    if (a->task.tid && a->task.tid == b->task.tid && a->task.pid == b->task.pid)
        return 0;
    return task_compare(&a->task, &b->task) ?: ORDER(a->created_by, b->created_by);
}

static int compare_readings(const void *left, const void *right) {
    const struct reading *a = left, *b = right;
    return ORDER(a->pid, b->pid) ?: ORDER(a->series, b->series);
}

void batch_clear(struct batch *batch) {
    batch->samples.count = batch->threads.count = batch->readings.count = 0;
    batch->turn_counts.count = batch->turns.count = 0;
}

void batch_free(struct batch *batch) {
    array_free(&batch->samples);
    array_free(&batch->threads);
    array_free(&batch->readings);
    array_free(&batch->turn_counts);
    array_free(&batch->turns);
}

void thread_row_merge(struct thread_row *row, const struct thread_row *later) {
    struct thread_row earlier = *row;
    *row = *later;
    row->born = earlier.born;
    row->last_wait = later->last_wait ? later->last_wait : earlier.last_wait;
    row->folded = wrapping_add(row->folded, earlier.folded);
    row->cpu_ns = wrapping_add(row->cpu_ns, earlier.cpu_ns);
    row->runnable_ns = wrapping_add(row->runnable_ns, earlier.runnable_ns);
    row->switches = wrapping_add(row->switches, earlier.switches);
    row->faults = wrapping_add(row->faults, earlier.faults);
}

/* Sorts an array whose first `sorted` items, and whose other items, are each in order already.
 * Equal items keep their order. */
static void interleave(void *items, size_t sorted, size_t count, size_t size,
                       int (*compare)(const void *, const void *)) {
    if (sorted == 0 || sorted == count)
        return;
    char *base = items, *tail = memory_resize(NULL, count - sorted, size);
    memcpy(tail, base + sorted * size, (count - sorted) * size);
    for (size_t left = sorted, right = count - sorted; right;) {
        bool takes_left = left && compare(base + (left - 1) * size, tail + (right - 1) * size) > 0;
        const char *taken = takes_left ? base + --left * size : tail + --right * size;
        memcpy(base + (left + right) * size, taken, size);
    }
    free(tail);
}

#define append_in_order(array, later, compare)                                                \
    do {                                                                                      \
        size_t sorted_ = (array)->count;                                                      \
        array_append(array, (later)->items, (later)->count);                                  \
        interleave((array)->items, sorted_, (array)->count, sizeof *(array)->items, compare); \
    } while (0)

static void combine_samples(struct batch *batch) {
    struct sample *samples = batch->samples.items;
    size_t kept = 0;
    for (size_t at = 0, count = batch->samples.count; at < count;) {
        struct sample sum = samples[at++];
        for (; at < count && compare_samples(&sum, &samples[at]) == 0; at++) {
            sum.count = wrapping_add(sum.count, samples[at].count);
            sum.value = wrapping_add(sum.value, samples[at].value);
        }
        if (sum.count || sum.value)
            samples[kept++] = sum;
    }
    batch->samples.count = kept;
}

static void combine_rows(thread_rows *rows) {
    size_t kept = 0;
    array_each (row, rows) {
        if (kept && compare_rows(&rows->items[kept - 1], row) == 0)
            thread_row_merge(&rows->items[kept - 1], row);
        else
            rows->items[kept++] = *row;
    }
    rows->count = kept;
}

static void combine_readings(struct batch *batch) {
    struct reading *readings = batch->readings.items;
    size_t kept = 0;
    for (size_t at = 0, count = batch->readings.count; at < count;) {
        struct reading sum = readings[at++];
        for (; at < count && compare_readings(&sum, &readings[at]) == 0; at++)
            sum.value = wrapping_add(sum.value, readings[at].value);
        if (sum.value)
            readings[kept++] = sum;
    }
    batch->readings.count = kept;
}

static void sort(void *items, size_t count, size_t size,
                 int (*compare)(const void *, const void *)) {
    for (size_t i = 1; i < count; i++)
        if (compare((char *)items + (i - 1) * size, (char *)items + i * size) > 0) {
            qsort(items, count, size, compare);
            return;
        }
}

void batch_tidy(struct batch *batch) {
    sort(batch->samples.items, batch->samples.count, sizeof(struct sample), compare_samples);
    sort(batch->threads.items, batch->threads.count, sizeof(struct thread_row), compare_rows);
    sort(batch->readings.items, batch->readings.count, sizeof(struct reading), compare_readings);
    combine_samples(batch);
    combine_rows(&batch->threads);
    combine_readings(batch);
    turn_counts_tidy(&batch->turn_counts);
    turns_keep_slowest(&batch->turns, TURNS_KEPT);
}

void thread_rows_merge(thread_rows *rows, const thread_rows *later) {
    append_in_order(rows, later, compare_rows);
    combine_rows(rows);
}

static void keep_readings(struct batch *batch, const struct catalog *catalog, bool flows) {
    array_each (reading, &batch->readings)
        if (catalog->series[reading->series].is_flow != flows)
            reading->value = 0;
}

void batch_merge(struct batch *batch, const struct batch *later, const struct catalog *catalog) {
    batch->to = later->to;
    append_in_order(&batch->samples, &later->samples, compare_samples);
    combine_samples(batch);
    thread_rows_merge(&batch->threads, &later->threads);
    keep_readings(batch, catalog, true);
    append_in_order(&batch->readings, &later->readings, compare_readings);
    combine_readings(batch);
    array_append(&batch->turn_counts, later->turn_counts.items, later->turn_counts.count);
    turn_counts_tidy(&batch->turn_counts);
    turns_merge(&batch->turns, &later->turns, TURNS_KEPT);
}

static uint64_t thread_key(int32_t pid, int32_t tid) {
    return map_pair((uint32_t)pid, (uint32_t)tid);
}

static bool is_short_lived(const struct thread_row *row) {
    return row->born && row->state == STATE_ENDED;
}

/* The set holds each short-lived thread, and each short-lived process as its tid 0. */
static void find_short_lived(const struct batch *batch, struct map *set) {
    array_each (row, &batch->threads) {
        if (is_short_lived(row) && row->task.tid)
            map_set(set, thread_key(row->task.pid, row->task.tid), 1);
        if (is_short_lived(row) && row->task.pid && row->task.tid == row->task.pid)
            map_set(set, thread_key(row->task.pid, 0), 1);
    }
    array_each (row, &batch->threads)
        if (set->count && !is_short_lived(row))
            map_remove(set, thread_key(row->task.pid, 0));
}

static void fold_task(struct task *task, const struct map *short_lived) {
    if (map_get(short_lived, thread_key(task->pid, 0)))
        task->pid = task->tid = 0;
    else if (map_get(short_lived, thread_key(task->pid, task->tid)))
        task->tid = 0;
}

void batch_fold_short_lived(struct batch *batch) {
    struct map short_lived = {0};
    batch_tidy(batch);
    find_short_lived(batch, &short_lived);
    if (short_lived.count) {
        /* A state keeps its task, or the change that later undoes it would not meet it. */
        array_each (sample, &batch->samples)
            if (!track_is_state(sample->track))
                fold_task(&sample->task, &short_lived);
        array_each (count, &batch->turn_counts)
            fold_task(&count->task, &short_lived);
        array_each (row, &batch->threads) {
            fold_task(&row->task, &short_lived);
            if (!row->task.tid)
                row->folded = MAX(row->folded, 1);
        }
        array_each (reading, &batch->readings)
            if (map_get(&short_lived, thread_key(reading->pid, 0)))
                reading->pid = 0;
        batch_tidy(batch);
    }
    map_free(&short_lived);
}

void batch_keep_state(struct batch *batch, const struct catalog *catalog) {
    array_each (sample, &batch->samples)
        if (!track_is_state(sample->track))
            sample->count = sample->value = 0;
    size_t kept = 0;
    array_each (row, &batch->threads) {
        row->born = false;
        row->cpu_ns = row->runnable_ns = row->switches = row->faults = 0;
        if (row->state != STATE_ENDED)
            batch->threads.items[kept++] = *row;
    }
    batch->threads.count = kept;
    keep_readings(batch, catalog, false);
    batch->turn_counts.count = batch->turns.count = 0;
    batch->from = batch->to;
    batch_tidy(batch);
}
