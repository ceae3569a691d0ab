#include "core/collect/turns/histograms.h"

#include "core/collect/sink/sink.h"
#include "core/collect/turns/area.h"

/* A place that has had several threads in one tick gives all their counts to the last. */
static struct task task_of(const struct process *process, union row_key key) {
    const struct turn_area *area = process->turns->area;
    const struct thread *thread =
        key.thread < AREA_THREADS
            ? map_get_pointer(&process->by_own_tid, (uint32_t)area->threads[key.thread].tid)
            : NULL;
    return thread_task(process, thread);
}

/* The host may have written anything there, but then the mean will hardly fit the bucket. */
static bool is_plausible(const struct turn_count *count) {
    int64_t mean = count->count ? count->total_ns / count->count : -1;
    int64_t start = turn_bucket_start(count->bucket);
    return mean >= start - start / 1000 &&
           (count->bucket == TURN_BUCKETS - 1 || mean <= turn_bucket_start(count->bucket + 1u));
}

static void read_row(struct process *process, const struct area_row *row, struct row_copy *last) {
    union row_key key = {row->key};
    if (!key.is_used || key.decade >= TURN_DECADES)
        return;
    for (unsigned i = 0; i < TURN_DECADE_BUCKETS; i++) {
        uint64_t cell = atomic_load_explicit(&row->cells[i], memory_order_relaxed);
        uint64_t growth = cell - last->cells[i];
        if (!growth)
            continue;
        last->cells[i] = cell;
        uint64_t total = growth & ((UINT64_C(1) << CELL_TOTAL_BITS) - 1);
        struct turn_count count = {.task = task_of(process, key),
                                   .tags = turn_area_tag(process, key.name),
                                   .bucket = (uint16_t)(key.decade * TURN_DECADE_BUCKETS + i),
                                   .count = (int64_t)(growth >> CELL_TOTAL_BITS),
                                   .total_ns = (int64_t)(total << area_cell_shift(key.decade))};
        if (is_plausible(&count))
            sink_add_turn_count(process->session, count);
        else
            sink_count(process, SERIES_LOST, 1);
    }
}

void turn_histograms_read(struct process *process) {
    struct turns_process *turns = process->turns;
    uint32_t count =
        turns->area && process->probes.header->turn_claims ? turns->area->row_count : 0;
    count = MIN(count, AREA_ROWS);
    array_cover(&turns->rows, count);
    for (size_t i = 0; i < count; i++)
        read_row(process, &turns->area->rows[i], &turns->rows.items[i]);
}
