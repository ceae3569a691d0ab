#include "core/model/period.h"

#include "core/base/numbers.h"

int label_compare(const struct label *a, const struct label *b) {
    return ORDER(a->pid, b->pid) ?: ORDER(a->tid, b->tid) ?: ORDER(a->process, b->process) ?: ORDER(a->thread, b->thread);
}

static int compare_entries(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    return ORDER(a->track, b->track) ?: label_compare(&a->label, &b->label) ?: ORDER(a->stack, b->stack);
}

/* A thread stays the same thread when it is renamed. Folded ones are kept apart by creator. */
static int compare_rows(const void *left, const void *right) {
    const struct thread_row *a = left, *b = right;
    if (a->label.tid && a->label.tid == b->label.tid && a->label.pid == b->label.pid)
        return 0;
    return label_compare(&a->label, &b->label) ?: ORDER(a->created_by, b->created_by);
}

static int compare_readings(const void *left, const void *right) {
    const struct reading *a = left, *b = right;
    return ORDER(a->pid, b->pid) ?: ORDER(a->series, b->series);
}

void period_clear(struct period *period) {
    period->entries.count = period->threads.count = period->readings.count = 0;
}

void period_free(struct period *period) {
    array_free(&period->entries);
    array_free(&period->threads);
    array_free(&period->readings);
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

static void combine_entries(struct period *period) {
    struct entry *entries = period->entries.items;
    size_t kept = 0;
    for (size_t at = 0, count = period->entries.count; at < count;) {
        struct entry sum = entries[at++];
        for (; at < count && compare_entries(&sum, &entries[at]) == 0; at++) {
            sum.count = wrapping_add(sum.count, entries[at].count);
            sum.value = wrapping_add(sum.value, entries[at].value);
        }
        if (sum.count || sum.value)
            entries[kept++] = sum;
    }
    period->entries.count = kept;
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

static void combine_readings(struct period *period) {
    struct reading *readings = period->readings.items;
    size_t kept = 0;
    for (size_t at = 0, count = period->readings.count; at < count;) {
        struct reading sum = readings[at++];
        for (; at < count && compare_readings(&sum, &readings[at]) == 0; at++)
            sum.value = wrapping_add(sum.value, readings[at].value);
        if (sum.value)
            readings[kept++] = sum;
    }
    period->readings.count = kept;
}

static void sort(void *items, size_t count, size_t size,
                 int (*compare)(const void *, const void *)) {
    for (size_t i = 1; i < count; i++)
        if (compare((char *)items + (i - 1) * size, (char *)items + i * size) > 0) {
            qsort(items, count, size, compare);
            return;
        }
}

void period_tidy(struct period *period) {
    sort(period->entries.items, period->entries.count, sizeof(struct entry), compare_entries);
    sort(period->threads.items, period->threads.count, sizeof(struct thread_row), compare_rows);
    sort(period->readings.items, period->readings.count, sizeof(struct reading), compare_readings);
    combine_entries(period);
    combine_rows(&period->threads);
    combine_readings(period);
}

void thread_rows_merge(thread_rows *rows, const thread_rows *later) {
    append_in_order(rows, later, compare_rows);
    combine_rows(rows);
}

static void keep_readings(struct period *period, const struct catalog *catalog, bool flows) {
    array_each (reading, &period->readings)
        if (catalog->series[reading->series].is_flow != flows)
            reading->value = 0;
}

void period_merge(struct period *period, const struct period *later,
                  const struct catalog *catalog) {
    period->to = later->to;
    append_in_order(&period->entries, &later->entries, compare_entries);
    combine_entries(period);
    thread_rows_merge(&period->threads, &later->threads);
    keep_readings(period, catalog, true);
    append_in_order(&period->readings, &later->readings, compare_readings);
    combine_readings(period);
}

static uint64_t thread_key(int32_t pid, int32_t tid) {
    return map_pair((uint32_t)pid, (uint32_t)tid);
}

static bool is_short_lived(const struct thread_row *row) {
    return row->born && row->state == STATE_ENDED;
}

/* The set holds each short-lived thread, and each short-lived process as its tid 0. */
static void find_short_lived(const struct period *period, struct map *set) {
    array_each (row, &period->threads) {
        if (is_short_lived(row) && row->label.tid)
            map_set(set, thread_key(row->label.pid, row->label.tid), 1);
        if (is_short_lived(row) && row->label.pid && row->label.tid == row->label.pid)
            map_set(set, thread_key(row->label.pid, 0), 1);
    }
    array_each (row, &period->threads)
        if (set->count && !is_short_lived(row))
            map_remove(set, thread_key(row->label.pid, 0));
}

static void fold_label(struct label *label, const struct map *short_lived) {
    if (map_get(short_lived, thread_key(label->pid, 0)))
        label->pid = label->tid = 0;
    else if (map_get(short_lived, thread_key(label->pid, label->tid)))
        label->tid = 0;
}

void period_fold_short_lived(struct period *period) {
    struct map short_lived = {0};
    period_tidy(period);
    find_short_lived(period, &short_lived);
    if (short_lived.count) {
        /* A state keeps its label, or the change that later undoes it would not meet it. */
        array_each (entry, &period->entries)
            if (!track_is_state(entry->track))
                fold_label(&entry->label, &short_lived);
        array_each (row, &period->threads) {
            fold_label(&row->label, &short_lived);
            if (!row->label.tid)
                row->folded = MAX(row->folded, 1);
        }
        array_each (reading, &period->readings)
            if (map_get(&short_lived, thread_key(reading->pid, 0)))
                reading->pid = 0;
        period_tidy(period);
    }
    map_free(&short_lived);
}

void period_keep_state(struct period *period, const struct catalog *catalog) {
    array_each (entry, &period->entries)
        if (!track_is_state(entry->track))
            entry->count = entry->value = 0;
    size_t kept = 0;
    array_each (row, &period->threads) {
        row->born = false;
        row->cpu_ns = row->runnable_ns = row->switches = row->faults = 0;
        if (row->state != STATE_ENDED)
            period->threads.items[kept++] = *row;
    }
    period->threads.count = kept;
    keep_readings(period, catalog, false);
    period->from = period->to;
    period_tidy(period);
}
